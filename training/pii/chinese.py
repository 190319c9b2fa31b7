"""The Chinese tagger's training text and lexicon."""

import random
import re
from collections.abc import Iterator

import numpy as np

from training.pii import synthetic
from training.pii.chinese_values import ChineseValues, Dictionary
from training.pii.examples import PERSON, UNSURE, Example, listed
from training.pii.lexicon import Vocabulary, principal_components

_FIELDS = {
    "person": "姓名,name,联系人,客户,收件人,负责人,用户名,患者,customer name,作者,申请人,owner",
    "address": "地址,住址,address,收货地址,通讯地址",
    "place": "城市,籍贯,city,地区",
    "org": "公司,单位,name,company,开户行",
    "word": "名称,类型,name,商品,状态,部门,title",
    "hard": "名称,标签,备注,name",
    "salad": "备注,说明,content",
    "phone": "电话,手机,phone",
    "id": "身份证号,卡号,id",
}
_OFFICES = listed(
    "主席 副主席 总理 副总理 部长 省长 市长 县长 书记 市委书记 局长 主任 副主任 院长 校长 "
    "厂长 总经理 董事长 秘书长 会长 委员 代表 发言人 教授 所长 队长 主教练 总裁 村支书 政委 "
    "司令员 大使 委员长 工程师 负责人 总书记 国务委员"
)
_TAG_GROUPS = {"nr": 1, "nrfg": 1, "nrt": 2, "ns": 3, "nt": 4, "nz": 4, "n": 5, "v": 6, "vn": 6}
_MARKS = [
    *"。、,.:;!?()\"'“”《》【】·|-/{}[]=\n\t",
    "0",
    "00",
    "000",
    "0000",
    "0" * 6,
    "0" * 11,
    "0" * 18,
    "name",
    "address",
]


def _agreed(example: Example, dictionary: Dictionary, people: set[str]) -> Example:
    """The teacher is often wrong, so a name counts only if the word lists know it too."""
    spans = []
    for start, end, kind in example.spans:
        word = example.text[start:end]
        count, tag = dictionary.words.get(word, (0, "nr"))
        if word in people:
            spans.append((start, end, PERSON if kind == PERSON else UNSURE))
        elif (kind == PERSON and (tag.startswith("nr") or count < 20)) or kind == "FAC":
            spans.append((start, end, UNSURE))
    return Example(example.text, spans)


def examples(
    rng: random.Random, dictionary: Dictionary, taught: list[Example], rounds: int
) -> Iterator[Example]:
    values = ChineseValues(rng, dictionary)
    fake, templates = values.fake, synthetic.templates("chinese")
    taught = [_agreed(example, dictionary, values.people) for example in taught]
    clauses = [c for e in taught if not e.spans for c in re.findall("[一-鿿]{3,16}", e.text)]
    named = ("person", "foreign", "address", "place", "org", "word", "hard")
    slots: synthetic.Slots = {name: getattr(values, name) for name in named} | {
        "salad": lambda: rng.choice(clauses) if rng.random() < 0.3 else values.salad(),
        "job": lambda: re.split(r"[/(（]", fake.job())[0],
        "office": lambda: rng.choice(_OFFICES),
        "country": fake.country,
        "phone": fake.phone_number,
        "id": lambda: fake.numerify(
            rng.choice(("#" * 18, "#" * 16, "#" * 11, "E########", "京A#####", "user##@qq.com"))
        ),
        "number": lambda: str(rng.randint(1, 10 ** rng.randint(3, 12))),
        "small": lambda: str(rng.randint(1, 60)),
        "year": lambda: str(rng.randint(1900, 2030)),
        "date": lambda: fake.numerify(rng.choice(("19##年%月1#日", "%月%日", "202#-0%-1#"))),
    }

    def made_up() -> Example:
        roll = rng.random()
        if roll < 0.08:
            return synthetic.fill(synthetic.record(_FIELDS, rng), slots)
        template = "{salad}{salad}[,|。|、]{salad}[,|。]" if roll < 0.3 else rng.choice(templates)
        return synthetic.fill(synthetic.choose(template, rng), slots)

    def swap(text: str, kind: str | None) -> str:
        return values.person() if kind == PERSON else text

    for turn in range(rounds):
        for example in taught:
            if any(kind == PERSON for _, _, kind in example.spans):
                yield synthetic.rewrite(example, swap) if turn % 2 else example
            elif rng.random() < 0.25:
                yield example
        for _ in range(22_000):
            yield synthetic.join([made_up() for _ in range(rng.randint(1, 3))], "")


def vocabulary(dictionary: Dictionary) -> Vocabulary:
    """Longer words share a row if their cluster, length, tag and frequency agree."""
    counts = {word: count for word, (count, _) in dictionary.words.items()}
    words = sorted(
        (word for word in {*counts, *dictionary.clusters} if len(word) <= 4),
        key=lambda word: (len(word) > 1, -counts.get(word, 3), word),
    )
    vectors = np.vstack([principal_components(dictionary.vectors, 100), np.zeros((1, 100), "f")])
    kinds: dict[tuple[str, int, int, int, int], int] = {
        (m, -1, 1, 0, 0): n for n, m in enumerate(_MARKS)
    }
    rows = list(kinds.values())
    for word in words:
        count, tag = dictionary.words.get(word, (0, ""))
        frequency = int(np.searchsorted([1, 10, 100, 2000], count, side="right"))
        cluster = dictionary.clusters.get(word, -1) if len(word) < 4 else -1
        kind = (
            word if len(word) == 1 else "",
            cluster,
            len(word),
            _TAG_GROUPS.get(tag, 0),
            frequency,
        )
        rows.append(kinds.setdefault(kind, len(kinds)))
    # How often each character opens, continues and closes a name or a place.
    roles = {char: np.zeros(6) for char in words if len(char) == 1}
    for offset, tags in ((0, ("nr", "nrfg", "nrt")), (3, ("ns",))):
        for word in dictionary.tagged(*tags):
            for place, char in enumerate(word):
                roles.get(char, np.zeros(6))[offset + (place > 0) + (place == len(word) - 1)] += 1
    features = [
        np.concatenate(
            [
                vectors[cluster],
                2 * np.eye(5)[length],
                2 * np.eye(7)[group],
                np.eye(5)[frequency],
                [3 * dictionary.name_share.get(cluster, 0), cluster < 0],
                np.log1p(roles.get(char, np.zeros(6))) / 2,
            ]
        )
        for char, cluster, length, group, frequency in kinds
    ]
    return Vocabulary(_MARKS + words, np.array(rows), np.array(features, np.float32))
