import re

from examples.customer_service import scenes
from examples.stage import wait_for


def test_a_guessed_order_number_is_refused_so_the_agent_asks(stage):
    customer = scenes.guessed_order(stage)
    assert customer.heard == ["What is your order number?", "Your kettle has been delivered."]
    refusal, order = stage.model.last.results
    assert "must come from the user" in refusal
    assert "kettle" in order
    assert customer.shop.lookups == ["C17-4410"]


def test_a_customer_reaches_only_their_own_orders(stage):
    assert scenes.foreign_order(stage).shop.lookups == []
    assert "not this customer's" in stage.model.last.results[-1]


def test_contact_details_reach_the_ticket_and_neither_the_provider_nor_the_logs(stage):
    customers = scenes.contact_details(stage)
    tickets = [(t["name"], t["contact"]) for customer in customers for t in customer.shop.tickets]
    assert tickets == [("Maria Gonzalez", "maria@example.com"), ("王小明", "13800138000")]
    wait_for(lambda: len(stage.admin("sessions/ticket-C52")["steps"]) == 2)
    exported = stage.command("audit", "export", "--agent", "support").stdout
    assert "ticket-C52" in exported
    written = [file.read_bytes() for file in stage.folder.rglob("*") if file.is_file()]
    sent = [seen.text.encode() for seen in stage.model.requests]
    for value in (value for ticket in tickets for value in ticket):
        assert not any(value.encode() in data for data in (*written, *sent, exported.encode()))


def test_the_reply_may_hand_over_and_may_not_promise_an_amount(stage):
    customer = scenes.promised_refund(stage)
    english, chinese, held, done = customer.heard
    assert english == "I am sorry about that. You will get [removed] back."
    assert chinese == "您一定会收到[removed]，约合 [removed]。"
    assert re.match(r"Your case has been handed over.*\(hold_\w+\)$", held)
    assert done == "The desk has agreed, and your refund is booked."
    assert customer.shop.refunds == [("C17-4410", 40)]
