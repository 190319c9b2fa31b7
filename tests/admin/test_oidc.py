"""Single sign-on against a real provider, begun on one replica and finished on another."""

import httpx2
import pytest

from support.desk import token


@pytest.fixture
def browser(desk):
    with httpx2.Client(base_url=desk.url, trust_env=False) as client:
        yield client


def answer_from_provider(browser, sub, page="#/overview"):
    """Signs in at the provider, or cancels if there is no `sub`."""
    url = httpx2.URL(browser.get("/auth/oidc", params={"next": page}).headers["location"])
    with httpx2.Client(trust_env=False) as provider:
        while url.path != "/auth/callback":
            answer = provider.get(url)
            if not answer.is_redirect:
                prompt = "login" if 'name="login"' in answer.text else "consent"
                form = {"prompt": prompt, "login": sub, "password": "any"}
                answer = provider.post(url, data=form) if sub else provider.get(f"{url}/abort")
            url = url.join(answer.headers["location"])
    return url


def sign_in(browser, sub, **where):
    return browser.get(answer_from_provider(browser, sub, **where)).headers["location"]


def test_groups_give_rights_and_the_name_signs(desk, browser):
    assert sign_in(browser, sub="lead") == "../#/overview"
    me = browser.get("/api/me").json()
    assert (me["name"], me["role"]) == ("lead@example.com", "approver")

    proof = {"x-stanchion-csrf": me["csrf"]}
    denied = browser.post(f"/api/holds/{desk.hold()}/deny", headers=proof).json()
    assert denied["denial"]["approver"] == "lead@example.com"
    # Their other group lets them see this agent, as a viewer.
    elsewhere = desk.hold(agent="other")
    assert browser.get(f"/api/holds/{elsewhere}").json()["redacted"]
    assert browser.post(f"/api/holds/{elsewhere}/deny", headers=proof).status_code == 403


def test_one_person_signs_once_whichever_way_they_come_in(desk, browser):
    path = f"holds/{desk.hold('wire_money')}/approve"
    desk.post(path, "ben").raise_for_status()
    sign_in(browser, sub="ben")
    proof = {"x-stanchion-csrf": browser.get("/api/me").json()["csrf"]}

    assert browser.post(f"/api/{path}", headers=proof).status_code == 409


@pytest.mark.parametrize(
    "sub, problem", [("stranger", "no_access"), ("unverified", "failed"), (None, "failed")]
)
def test_others_stay_out(browser, sub, problem):
    assert sign_in(browser, sub) == f"../#/?problem={problem}"
    assert browser.get("/api/me").status_code == 401


def test_an_answer_works_only_for_the_attempt_that_asked(desk, browser):
    earlier = answer_from_provider(browser, sub="lead")
    answer_from_provider(browser, sub="lead")

    assert httpx2.get(earlier, trust_env=False).headers["location"].endswith("problem=failed")
    assert browser.get(earlier).headers["location"].endswith("problem=failed")
    assert browser.get("/api/me").status_code == 401


def test_the_way_back_never_leaves_the_console(browser):
    assert sign_in(browser, page="//elsewhere.example", sub="lead") == "../#/"


def test_replicas_share_sign_ins_and_marks(replicas):
    first, second = replicas()
    with httpx2.Client(base_url=second.url, trust_env=False) as browser:
        callback = answer_from_provider(browser, sub="lead")
        browser.get(f"{first.url}{callback.raw_path.decode()}")
        proof = {"x-stanchion-csrf": browser.get(f"{first.url}/api/me").json()["csrf"]}
        mark = {"agent": "support", "session": "s", "detector": "injection", "fault": "miss"}
        browser.post("/api/marks", json={**mark, "text": "Hm"}, headers=proof).raise_for_status()

    assert [mark["actor"] for mark in first.get("marks").json()["marks"]] == ["lead@example.com"]


def test_a_failed_reload_is_shown_and_a_changed_token_signs_out(own_desk):
    desk = own_desk()
    desk.http.post("/auth/token", json={"token": token("ana")}).raise_for_status()
    assert desk.http.get("/api/me").status_code == 200

    config = desk.gateway.config
    assert not desk.gateway.reload({**config, "aprovers": {}})
    assert "aprovers" in desk.get("policy").json()["reload_error"]
    assert "aprovers" not in desk.get("policy", "viewer").json()["reload_error"]
    assert desk.http.get("/api/me").status_code == 200
    config["approvers"]["ana"]["token"] = token("ana again")
    assert desk.gateway.reload(config)
    assert desk.http.get("/api/me").status_code == 401
