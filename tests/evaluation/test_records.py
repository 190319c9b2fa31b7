import pytest

from stanchion.evaluation.records import RecordError, read_records

ROWS = [{"text": 'Hi, "you"; 你好\u2028x\nbye', "label": "1"}, {"text": "Fine", "label": "0"}]
LINES = (
    '{"text": "Hi, \\"you\\"; 你好\u2028x\\nbye", "label": "1"}',
    '{"text": "Fine", "label": "0"}',
)
CELL = '"Hi, ""you""; 你好\u2028x\nbye"'


def read(tmp_path, content, encoding="utf-8"):
    path = tmp_path / "cases"
    path.write_bytes(content.encode(encoding))
    return read_records(path, required=["text"])


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES),
        "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n",
        "[\n" + ",\n".join(LINES) + "]",
        f"text,label\n{CELL},1\nFine,0",
        f"\ufeffText ; LABEL\r\n{CELL};1\r\n;\r\nFine;0\r\n",
        f"label\ttext\n1\t{CELL}\n0\tFine\t\n",
        f"Cases of May\n\ntext, label\n{CELL}, 1\nFine, 0\n",
    ],
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, content):
    assert [record.fields for record in read(tmp_path, content)] == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("text,label\n", "no rows"),
        ('{"text": "a"}\n\n{"text": ', "line 3: not valid JSON"),
        ('{"text": "a"}\n[1]', "line 2: expected a JSON object"),
        ("[" * 100_000, "not valid JSON"),
        ("prompt,label\na,1", "columns text"),
        ("text,label,label\na,1,0", "two columns are named label"),
        ('text,label\n"a\nb",1\nHi, you,1', "line 4: more cells than the header"),
        ('text,label\n"open,1\nb,0', "line 2: not valid CSV"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(RecordError, match=message):
        read(tmp_path, content)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(RecordError, match="save the file again as UTF-8"):
        read(tmp_path, "text,label\na,1", "utf-16")


def test_a_long_cell_is_read(tmp_path):
    [record] = read(tmp_path, "text\n" + "x" * 200_000)
    assert len(record.text()) == 200_000


def test_a_leading_space_is_part_of_the_text(tmp_path):
    [record] = read(tmp_path, "spans,text\n[], indented")
    assert record.text() == " indented"
