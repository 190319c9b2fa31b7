"""Host checks, CSRF, limits, and the life of a sign-in."""

import httpx2
import pytest

from support.desk import token


@pytest.fixture
def browser(desk):
    with httpx2.Client(base_url=desk.url, trust_env=False) as client:
        client.post("/auth/token", json={"token": token("ana")}).raise_for_status()
        yield client


@pytest.mark.parametrize(
    "host, status",
    [
        ("10.42.0.7:8081", 200),
        ("[fd00::7]:8081", 200),
        ("localhost:9000", 200),
        ("Stanchion.default.svc:8081", 200),
        ("rebound.example", 400),
        ("127.0.0.1.rebound.example", 400),
        ("[", 400),
    ],
)
@pytest.mark.parametrize("path", ["/", "/metrics"])
def test_the_port_answers_only_to_its_own_names(desk, path, host, status):
    answer = desk.http.get(path, headers={"host": host})
    assert answer.status_code == status
    assert status == 200 or "admin.hosts" in answer.text


def test_a_cookie_alone_decides_nothing(desk, browser):
    path = f"/api/holds/{desk.hold()}/deny"
    proof = {"x-stanchion-csrf": browser.get("/api/me").json()["csrf"]}

    for headers in (
        {},
        {"x-stanchion-csrf": "guess"},
        {**proof, "sec-fetch-site": "same-site"},
        {**proof, "origin": "http://127.0.0.1:1"},
        {**proof, "origin": "null"},
    ):
        assert browser.post(path, headers=headers).status_code == 403, headers
    assert browser.post(path, headers={**proof, "origin": desk.url}).status_code == 200


def test_signing_out_ends_the_cookie_itself(desk, browser):
    kept = {"cookie": f"stanchion={browser.cookies['stanchion']}"}
    csrf = desk.http.get("/api/me", headers=kept).json()["csrf"]
    browser.post("/auth/signout", headers={"x-stanchion-csrf": csrf}).raise_for_status()

    assert desk.http.get("/api/me", headers=kept).status_code == 401


def test_the_cookie_is_out_of_scripts_reach_and_holds_no_token(desk):
    answer = httpx2.post(f"{desk.url}/auth/token", json={"token": token("ben")}, trust_env=False)
    cookie = answer.headers["set-cookie"]

    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert token("ben") not in cookie
    assert ("sign_in", "ben") in desk.audited()


def test_real_values_are_neither_cached_nor_framed(desk):
    assert desk.get("holds").headers["cache-control"] == "no-store"
    policy = desk.http.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_a_large_body_is_refused(desk):
    answer = desk.post("policy/try-text", agent="support", text="a" * (1 << 20))
    assert answer.status_code == 413
    assert answer.json()["error"]["message"]
