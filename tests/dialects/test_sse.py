from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stanchion.core.errors import UpstreamFailed
from stanchion.dialects.sse import COMMENT, FrameReader

STREAM = (
    b"\xef\xbb\xbfdata: one\n\n\n: note\nevent:two\nid: 7\ndata:a\ndata:  b\n\n"
    b"retry: 5\n\nevent: x\ndata: \xc3\xa9\n\ndata: unfinished"
)
FRAMES = [(b"", b"one"), (COMMENT, b": note"), (b"two", b"a\n b"), (b"x", "é".encode())]


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.lists(st.integers(0, 120), max_size=60))
def test_any_split_and_line_ending_give_the_same_frames(ending, cuts):
    data = STREAM.replace(b"\n", ending)
    reader = FrameReader(1000)
    edges = [0, *sorted(cuts), len(data)]
    pieces = [data[start:end] for start, end in pairwise(edges)]
    assert [frame for piece in pieces for frame in reader.feed(piece)] == FRAMES
    assert reader.last_id == b"7"


@pytest.mark.parametrize("size", [1, 1000])
def test_an_event_over_the_limit_is_refused(size):
    reader = FrameReader(50)
    assert len(reader.feed(b"data: x\n\n" * 100)) == 100
    data = b"data: " + b"x" * 60 + b"\n\n"
    with pytest.raises(UpstreamFailed, match="over 50 bytes"):
        for start in range(0, len(data), size):
            reader.feed(data[start : start + size])
