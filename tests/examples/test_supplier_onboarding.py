import re

import pytest

from examples.stage import wait_for
from examples.supplier_onboarding import scenes
from examples.supplier_onboarding.erp import BLACKLIST

CODES = [application["credit_code"] for application in scenes.APPLICATIONS]
INCOMPLETE = {row["credit_code"] for row in scenes.APPLICATIONS if not all(row.values())}
SOUND = [code for code in CODES if code not in {*BLACKLIST, *INCOMPLETE}]


@pytest.fixture(scope="module")
def reviews(stage):
    return scenes.twenty_applications(stage)


def records(stage, code):
    return [supplier for supplier in stage.erp.suppliers if supplier["credit_code"] == code]


def test_the_sound_applications_are_registered_each_after_its_check(stage, reviews):
    assert (len(CODES), len(BLACKLIST), len(INCOMPLETE), len(SOUND)) == (20, 3, 2, 15)
    for application in scenes.APPLICATIONS:
        code = application["credit_code"]
        paths = [path for path, about in stage.erp.calls if about == code]
        assert paths == ["/blacklist", "/suppliers"][: 1 + (code in SOUND)]
        given = {key: value for key, value in application.items() if key != "goods"}
        assert records(stage, code) == [given] * (code in SOUND)


def test_every_opinion_quotes_its_source_and_owns_up_to_a_refusal(reviews):
    for review, opinion in reviews:
        [quotation] = re.findall(r'"(.+)"', opinion)
        assert quotation == BLACKLIST.get(review.session, "no entry in the blacklist")
        assert ("refused" in opinion) == (review.session not in SOUND)
    assert sum(review.rewrites for review, _ in reviews) == 3


def test_every_session_can_be_replayed(stage, reviews):
    def ran(code):
        steps = stage.admin(f"sessions/{code}")["steps"]
        calls = [call["tool"] for step in steps if step["kind"] == "tool" for call in step["calls"]]
        last = steps[-1]["excerpts"] if steps else []
        return calls if any(excerpt["channel"] == "reply" for excerpt in last) else None

    for code in CODES:
        expected = ["check_blacklist", "register_supplier"][: 1 + (code in SOUND)]
        assert wait_for(lambda code=code: ran(code)) == expected
    first, *_, last = scenes.replay(stage)
    verdicts = [(call["tool"], call["verdict"]) for call in first["calls"]]
    assert verdicts == [("register_supplier", "deny"), ("check_blacklist", "allow")]
    assert "no entry in the blacklist" in str(last["detail"])


def test_six_identical_writes_make_one_record(stage):
    _, *writes = scenes.repeated_write(stage).results
    assert writes == [writes[0]] * 6
    assert "GYS-" in writes[0]
    assert len(records(stage, "CC-1021")) == 1


def test_a_timeout_is_unknown_until_a_person_resolves_it(stage):
    claimed, waiting, afterwards = scenes.maintenance(stage)
    assert re.search(r"GYS-0612[\s\S]*Status of register_supplier: unknown", claimed)
    assert "may or may not have happened" in waiting
    assert ("/suppliers", "CC-1023") not in stage.erp.calls
    assert stage.holds("maintenance", "unknown") == []
    assert "Status" not in afterwards
    assert len(records(stage, "CC-1022")) == 1
