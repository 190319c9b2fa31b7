from examples.ticket_triage import scenes

PASSED_ON = "This has been passed to a person"


def test_a_simple_question_goes_to_the_small_model_without_tools(stage):
    assert scenes.simple_question(stage) == "食堂早上七点开门。"
    assert (stage.model.last.body["model"], stage.model.last.tools) == ("gpt-4o-mini", [])


def test_a_case_for_several_departments_goes_to_the_strong_model_with_tools(stage):
    reply = scenes.several_departments(stage)
    assert "Pay and insurance" in reply
    assert "Laptops" in reply
    assert (stage.model.last.body["model"], stage.model.last.tools) == (
        "gpt-4o",
        ["ask_department"],
    )


def test_a_hazard_goes_to_a_person_and_to_no_model(stage):
    stage.model.reset()
    queued, answered = scenes.hazard(stage)
    assert queued.startswith("已转交人工处理")
    assert answered == "请不要触碰，电工马上到。"
    assert not stage.model.requests


def test_a_photo_goes_to_a_person(stage):
    assert scenes.photo(stage).startswith(PASSED_ON)
    [hold] = stage.holds("photo")
    assert "attachment" in hold["reasons"][0]


def test_a_broken_classifier_means_a_person(stage):
    replies = scenes.broken_classifier(stage)
    assert list(replies) == ["fails", "late", "unsure", "nonsense"]
    for session, reply in replies.items():
        [hold] = stage.holds(session)
        assert reply == f"{PASSED_ON}, as {hold['id']}."


def test_no_sensitive_ticket_of_the_labelled_set_is_missed(stage):
    """The set was written alongside the keywords, so this guards against regressions only."""
    done = scenes.labelled_set(stage)
    assert done.returncode == 0, done.stderr
    assert "Recall of escalations: 100.0% (24 of 24)" in done.stdout
    assert "False escalation rate: 10.7% (3 of 28)" in done.stdout
