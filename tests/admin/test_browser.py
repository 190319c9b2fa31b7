"""The console in real Chromium."""

import json
import re
import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from support.desk import EMAIL, token

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=20_000)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def chromium():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    async with async_playwright() as playwright:
        # Nothing but this machine can be reached, whatever a page asks for.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
        browser = await playwright.chromium.launch(executable_path=program, args=[offline])
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="module")
async def visit(chromium, desk):
    """Opens a page of the console. A script error or a breach of the CSP fails the test."""
    contexts, problems = [], []

    async def open_page(address, who="ana", **browser):
        contexts.append(await chromium.new_context(**{"locale": "en-US", **browser}))
        page = await contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda said: "Security Policy" in said.text and problems.append(said))
        await page.goto(f"{desk.url}/#/{address}" + (f"?token={token(who)}" if who else ""))
        return page

    yield open_page
    for context in contexts:
        await context.close()
    assert not problems


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


async def test_signing_in_approving_and_signing_out(desk, visit):
    id = desk.propose(f"Write to {EMAIL}", "send_email", {"to": EMAIL, "n": 2**70 + 1})["id"]
    page = await visit(f"approvals/{id}", who=None)
    await page.get_by_label("Token").fill(token("support"))
    await button(page, "Sign in").click()
    await expect(page.get_by_role("alert")).to_contain_text("not an approver's token")
    await page.get_by_label("Token").fill(token("ana"))
    await button(page, "Sign in").click()

    hold = page.locator(".hold")
    for shown in (f"Write to {EMAIL}", "From the user", str(2**70 + 1), "min left", "Why it was"):
        await expect(hold).to_contain_text(shown)
    await page.get_by_label("Note").fill("Looks right")
    await button(page, "Approve").click()
    await expect(hold).to_contain_text("has not collected it yet")
    assert desk.show(id)["approvals"][0]["note"] == "Looks right"
    await button(page, "Sign out").click()
    await expect(page.get_by_label("Token")).to_be_visible()


async def test_a_link_signs_in_and_the_keyboard_denies(desk, visit):
    id = desk.hold()
    page = await visit(f"approvals/{id}")
    await expect(button(page, "Deny")).to_be_visible()
    assert page.url == f"{desk.url}/#/approvals/{id}"

    await page.keyboard.type("nand dad")
    for key in ("Escape", "a", "d", "Enter"):
        await page.keyboard.press(key)
    await expect(page.locator(".hold header")).to_contain_text("Denied")
    assert desk.show(id)["denial"]["note"] == "and dad"


async def test_new_holds_appear_and_several_are_decided_at_once(desk, visit):
    page = await visit("approvals")
    await expect(page.get_by_role("heading", name="Approvals")).to_be_visible()
    ids = [desk.hold(order=f"bulk-{n}") for n in range(2)]
    for n in range(2):
        await page.locator("li", has_text=f"bulk-{n}").get_by_role("checkbox").check()
    await button(page, "Approve…").click()

    await expect(page.get_by_role("dialog")).to_contain_text(re.compile("bulk-0.*bulk-1"))
    await button(page, "Approve 2").click()
    await expect(page.get_by_text("2 of 2 decided")).to_be_visible()
    assert all(desk.show(id)["approvals"] for id in ids)


async def test_a_note_survives_someone_elses_signature(desk, visit):
    id = desk.hold("wire_money")
    page = await visit(f"approvals/{id}")
    await page.get_by_label("Note").fill("half a thought")
    desk.post(f"holds/{id}/approve", "ben").raise_for_status()

    await expect(page.locator(".signatures")).to_contain_text("Needs one more approver")
    await expect(page.get_by_label("Note")).to_have_value("half a thought")
    await expect(button(page, "Allow for this session…")).to_have_count(0)


async def test_an_agents_text_stays_text_and_hides_nothing(desk, visit):
    markup = "<img src=x onerror=alert(1)>"
    edit = {"old_string": "safe", "new_string": "risky"}
    arguments = {markup: f"{markup} gpj.\u202eexe\u200b \U000e0068\U000e0069", **edit}
    page = await visit(f"approvals/{desk.plant(tool='refund', arguments=arguments)}")

    shown = page.locator(".arguments")
    await expect(shown).to_contain_text(f"{markup} gpj.U+202EexeU+200B U+E00xx “hi”")
    await expect(shown.locator("del")).to_have_text("safe")
    await expect(shown.locator("ins")).to_have_text("risky")
    await expect(page.locator("main img")).to_have_count(0)
    assert "\u202e" not in await page.content()


async def test_an_escalated_request_is_claimed_and_answered(desk, visit):
    id = desk.plant(kind="escalation", tool="escalation", arguments={"text": "It caught fire"})
    page = await visit(f"approvals/{id}")
    await button(page, "Claim").click()
    await expect(page.locator(".signatures")).to_contain_text("Claimed by ana")
    await page.get_by_label("Note").fill("We will call you.")
    await button(page, "Send reply").click()

    await expect(page.locator(".hold")).to_contain_text("We will call you.")
    assert desk.show(id)["result"] == "We will call you."


async def test_reading_a_timeline_and_marking_a_false_alarm(desk, visit):
    desk.chat(f"I am {EMAIL}", ("lookup", {"order": "7"}), session="read:me")
    trace = desk.get("sessions/read:me").json()["steps"][0]["trace_id"]
    page = await visit("sessions")
    await page.get_by_label("Search sessions").fill("read:")
    await page.keyboard.press("Enter")
    await expect(page.locator("tbody tr")).to_have_count(1)
    await page.get_by_role("link", name="read:me").click()

    for shown in ("Model call", "I am <EMAIL_ADDRESS_", "lookup", "Allowed", "$0.0015", trace):
        await expect(page.locator(".timeline")).to_contain_text(shown)
    await button(page, "Mark").first.click()
    await page.get_by_label("What went wrong").select_option("pii false_alarm")
    await button(page, "Save the mark").click()
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await page.goto(f"{desk.url}/#/marks")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export PII marks").click()
    latest = json.loads((await (await download.value).path()).read_bytes().splitlines()[0])
    assert (latest["text"], latest["spans"]) == (f"I am {EMAIL}", [])


async def test_the_overview_charts_traffic_and_pauses(desk, visit):
    desk.chat("Hello")
    page = await visit("overview")
    await page.get_by_role("img", name="Requests").focus()
    await page.keyboard.press("ArrowRight")
    await expect(page.locator(".tip").first).to_contain_text("Passed")

    other = page.locator("tr", has_text="of $5.00")
    await button(other, "Pause").click()
    await expect(other).to_contain_text("Paused")
    assert desk.get("agents/other").json()["paused"]
    await button(other, "Resume").click()
    await expect(button(other, "Pause")).to_be_visible()


async def test_a_call_is_tried_against_the_policy(desk, visit):
    page = await visit("policy")
    await expect(page.locator("main")).to_contain_text(desk.get("policy").json()["revision"])
    await page.locator("[name=kind]").select_option("call")
    await page.get_by_label("Tool", exact=True).fill("wire_money")
    await button(page, "Check").click()

    await expect(page.locator(".answer")).to_contain_text("Two approvers")


async def test_a_viewer_gets_no_buttons(desk, visit):
    page = await visit(f"approvals/{desk.hold(contact=EMAIL)}", who="viewer")

    await expect(page.locator(".hold")).to_contain_text("real values removed")
    await expect(page.locator("main button, main input")).to_have_count(0)
    assert EMAIL not in await page.content()


async def test_every_page_fits_a_phone_in_chinese(desk, visit):
    session = "s" * 64
    id = desk.hold(session=session, link="https://example.com/" + "x" * 300)
    phone = {"viewport": {"width": 360, "height": 740}, "locale": "zh-CN", "color_scheme": "dark"}
    page = await visit("policy", who="root", **phone)
    await expect(page.get_by_role("heading", name="策略")).to_be_visible()

    for address, words in {
        f"approvals/{id}": "拟执行的调用",
        "approvals": "等待审批",
        "sessions": session,
        f"sessions/{session}": "开始时间",
        "overview": "支出与预算",
        "marks": "检测出错",
        "policy": "当前版本",
    }.items():
        await page.goto(f"{desk.url}/#/{address}")
        await expect(page.locator("main")).to_contain_text(words)
        assert await page.evaluate("document.documentElement.scrollWidth") == 360, address


async def test_single_sign_on_comes_back_to_the_hold(desk, visit):
    id = desk.hold(order="through-the-provider")
    page = await visit(f"approvals/{id}", who=None)
    await page.get_by_role("link", name="Use single sign-on").click()
    await page.locator("[name=login]").fill("lead")
    await page.locator("[name=password]").fill("any")
    await button(page, "Sign-in").click()
    await button(page, "Continue").click()

    await expect(page.locator(".hold")).to_contain_text("through-the-provider")
    await expect(page.locator(".who")).to_contain_text("lead@example.com")
