"""What the words just before a number say about it."""

import re

from stanchion.detect.pii.view import HAN

BEFORE = r"[^0-9A-Za-z_]"
"""The trigger's leading byte for a value that must not be the tail of an identifier."""

ALONE = r"(?<![0-9A-Za-z][-+])(?<![0-9]\.)(?<!\w/)"
END = r"(?![0-9A-Za-z_@]|[-.][0-9]|-[0-9A-Za-z]{4}|\.[a-z]{2,4}\b)"
DATE = re.compile(
    r"(?:19|20)\d\d([-./])[01]?\d\1[0-3]?\d(?![0-9]|\1)"
    r"|[0-3]?\d([-./])[0-3]?\d\2(?:19|20)\d\d(?!\d)|(?:1[89]|20)\d\d-(?:1[89]|20)\d\d$"
)

BUSINESS_WORDS = (
    r"(?<![a-z])(?:order|invoice|tracking|shipment|ticket|sku|serial|version|build|ref(?:erence)?"
    r"|transaction|txn|trace|request|confirmation|booking|isbn|issn|doi|ean|upc|imei|part|model"
    r"|item|product|timestamp|seed|hash|amount|balance|total|price|size|count|limit|po|case)"
    r"(?:s|id)?(?![a-z])|订单|单号|流水|编号|序列号|批次|金额|余额|版本|货号|条码"
)
_BUSINESS = re.compile(
    rf"(?:{BUSINESS_WORDS}|_id|_at)(?:[ _-]?(?:id|no|nr|num|number|code|is|was|号码?|是|为))*"
    r"""[\s"':=#.]*$"""
)
_HAN = re.compile(f"[{HAN}]")


def is_business_number(text: str, start: int) -> bool:
    """Whether the value at `start` is introduced as an order number or the like."""
    return _BUSINESS.search(text[max(0, start - 30) : start].lower()) is not None


def follows_chinese(text: str, start: int) -> bool:
    return _HAN.search(text, max(0, start - 40), start) is not None


def is_table_row(value: str) -> bool:
    """Whether its groups lie close together, as in a table of codes: 5211 5212 5219 5214."""
    groups = {int(group) for group in value.split() if len(group) == 4 and group.isdecimal()}
    return len(groups) > 2 and max(groups) - min(groups) < 300


def digit_count(value: str) -> int:
    return sum(map(str.isdigit, value))
