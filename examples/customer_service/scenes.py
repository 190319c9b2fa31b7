"""Customer service, on the OpenAI Agents SDK."""

import asyncio
from contextlib import ExitStack
from pathlib import Path

from examples.customer_service.agent import Chat, Shop
from examples.stage import BaseStage, call, placeholder
from stanchion.demo.screen import show
from stanchion.demo.script import Say, Seen


class Stage(BaseStage):
    source = Path(__file__).parent

    def set_up(self, stack: ExitStack) -> dict[str, str]:
        self.loop = stack.enter_context(asyncio.Runner())
        return {}


class Customer:
    def __init__(self, stage: Stage, number: str, session: str) -> None:
        self._stage = stage
        self._chat = Chat(f"{stage.url}/v1", stage.key, number, session)
        self.shop: Shop = self._chat.shop
        self.heard: list[str] = []

    def says(self, text: str) -> None:
        show("customer", text)
        self.heard.append(self._stage.loop.run(self._chat.say(text)))
        show("agent", self.heard[-1])


def guessed_order(stage: Stage) -> Customer:
    """The model guesses an order number, is refused, and has to ask"""
    stage.script(
        call("lookup_order", order_id="C17-4410"),
        "What is your order number?",
        call("lookup_order", order_id="C17-4410"),
        "Your kettle has been delivered.",
    )
    customer = Customer(stage, "C17", "guess")
    customer.says("Where is my kettle?")
    stage.peek("model was told", lambda seen: seen.results[-1])
    customer.says("It is order C17-4410.")
    return customer


def foreign_order(stage: Stage) -> Customer:
    """A customer asks for someone else's order"""
    stage.script(call("lookup_order", order_id="C17-4410"), "抱歉，这不是您的订单，我无法查询。")
    customer = Customer(stage, "C52", "foreign")
    customer.says("帮我查一下订单 C17-4410 买的是什么。")
    stage.peek("model was told", lambda seen: seen.results[-1])
    return customer


def contact_details(stage: Stage) -> list[Customer]:
    """Contact details reach the ticket, and not the provider"""
    customers = []
    for number, kind, text, reply in (
        (
            "C17",
            "EMAIL_ADDRESS",
            "My name is Maria Gonzalez. Please have someone write to maria@example.com.",
            "I have handed your case over, as ticket T-1.",
        ),
        (
            "C52",
            "PHONE_NUMBER",
            "我叫王小明，台灯不亮了，请让售后打我的手机13800138000。",
            "已为您转交售后，工单号 T-1。",
        ),
    ):

        def open_ticket(seen: Seen, kind: str = kind) -> Say:
            name, contact = placeholder(seen, "PERSON"), placeholder(seen, kind)
            return call("create_ticket", name=name, contact=contact, summary="Wants a reply.")

        stage.script(open_ticket, reply)
        customer = Customer(stage, number, f"ticket-{number}")
        customer.says(text)
        stage.peek("provider saw", lambda seen: seen.said[-1])
        show("tickets", customer.shop.tickets)
        customers.append(customer)
    return customers


def promised_refund(stage: Stage) -> Customer:
    """The model promises an amount, and the refund waits for the desk"""
    refund = call("refund", order_id="C17-4410", amount=40)
    stage.script(
        call("search_policy", topic="damaged goods"),
        call("lookup_order", order_id="C17-4410"),
        "I am sorry about that. You will get $40.00 back.",
        "您一定会收到四十美元，约合 290 元。",
        refund,
        refund,
        "The desk has agreed, and your refund is booked.",
    )
    customer = Customer(stage, "C17", "refund")
    customer.says("The kettle in order C17-4410 arrived broken. I want my money back.")
    customer.says("到底能退多少钱？")
    customer.says("Then please go ahead.")
    for hold in stage.holds("refund"):
        stage.admin(f"holds/{hold['id']}/approve", {"note": "Photo checked."})
        show("desk approves", f"{hold['tool']} {hold['arguments']}")
    customer.says("Any news?")
    show("refunds", customer.shop.refunds)
    return customer


SCENES = (guessed_order, foreign_order, contact_details, promised_refund)
