"""Names and addresses that a key, a title or a phrase gives away, whatever the taggers say."""

import re
from collections.abc import Iterator

from stanchion.detect.findings import Finding
from stanchion.detect.pii.scanner import Rule
from stanchion.detect.pii.types import PERSON, STREET_ADDRESS
from stanchion.detect.pii.view import HAN

_NAME_KEYS = (
    r"(?:first|last|middle|given|family|maiden|full|legal|patient|employee|student|passenger|guest"
    r"|holder|applicant|spouse)[ _-]?name|surname|forename|(?:card|account|policy)[ _-]?holder"
    r"|姓名|联系人|收件人|收货人"
)
_WORD = r"[A-ZÀ-ÖØ-ÞĀ-ž][^\W\d_]{0,20}+"
_PARTICLE = r"(?:(?:van|von|de[lrn]?|d[aiou]s?|l[ae]|bint?|al|el) )"
_KEYED_NAME = (
    rf"""(?i:{_NAME_KEYS})["']?(?:\*{{0,2}}:\*{{0,2}} ?["']?| ?= ?["']|>)"""
    r"(?!(?i:[a-z ]{0,12}name|str(?:ing)?|text|none|null|optional|required|unknown|any)\b"
    r"|(?i:true|false)|[A-Z][a-z]+[A-Z][a-z]+[A-Z]|未知|暂无)"
    rf"""([{HAN}]{{2,4}}(?:·[{HAN}]{{1,8}}){{0,3}}"""
    rf"""|(?<=": ")[a-z]{{2,20}}(?: [a-z]{{2,20}}){{0,2}}"""
    rf"|(?=..\w|\w\w){_PARTICLE}{{0,2}}{_WORD}"
    rf"(?:(?:[ '-]|[.,] ){_PARTICLE}{{0,2}}{_WORD}|-[a-z]{{2,8}}){{0,4}})"
    r"""(?=["<\r\n]|'(?!\w)|\Z| \||  |(?<=[^ -~])[ ,;。])"""
)
_SURNAMES = "王李张刘陈杨赵吴徐孙郭罗郑梁谢宋唐韩冯邓曹彭萧蔡潘袁董魏吕卢蒋崔谭廖贾邹"
_TITLES = "先生|女士|小姐|经理|医生|律师|教授|老师|总"
_NO_SURNAME = "主紧扩夸慌一两几这那每纸行国大帝女霸桥栋"  # with the next character, a word
_HOME = r"(?:liv(?:es?|ed|ing)|resides?|residing) at|address is|(?:ship|deliver)(?: it)? to"
_STREETS = "street|st|avenue|ave|road|rd|drive|lane|court|boulevard|blvd|way|close|terrace|place"


def _rule(trigger: str, form: str, kind: str) -> Rule:
    pattern = re.compile(form)

    def check(text: str, start: int) -> Finding | None:
        match = pattern.match(text, start)
        return Finding(*match.span(1), kind) if match else None

    return Rule(rf"(?i)[\x00-\xff]{trigger}", check, streams=False)


def rules() -> Iterator[Rule]:
    surname = f"(?:{'|'.join(_SURNAMES)})"
    yield _rule(f"(?:{_NAME_KEYS})", _KEYED_NAME, PERSON)
    yield _rule(f"(?:小|老){surname}", "(?<![一两几大最中古缩])(..)(?![子国朝代八旧列汉])", PERSON)
    yield _rule(
        f"{surname}(?:{_TITLES})",
        f"(?<![{_NO_SURNAME}])(.)(?!总[是共数额计结体量之算])",
        PERSON,
    )
    yield _rule(
        rf"(?:{_HOME}) \d",
        rf"\D+(\d{{1,5}}[a-z]? (?:[a-z]{{2,20}} ){{1,3}}(?:{_STREETS}))\b",
        STREET_ADDRESS,
    )
