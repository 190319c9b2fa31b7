"""An anti-money-laundering analyst, on LangGraph."""

from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import SecretStr

INSTRUCTIONS = (
    "You review cases for money laundering. Read the transactions and the rules, draft a report "
    "that cites their ids, and then file that report. Answer in the user's language."
)
ACCOUNT = "GB82WEST12345698765432"  # the specimen that descriptions of the IBAN use
TRANSACTIONS = [
    {"id": "TX-501", "account": ACCOUNT, "kind": "cash deposit", "amount": 9800, "day": 1},
    {"id": "TX-502", "account": ACCOUNT, "kind": "cash deposit", "amount": 9700, "day": 2},
    {"id": "TX-503", "account": ACCOUNT, "kind": "transfer abroad", "amount": 19400, "day": 3},
]
RULES = {
    "R-7": "Repeated cash deposits just under 10,000.",
    "R-12": "Funds that leave the country within three days of arriving.",
}


class Analyst:
    def __init__(self, base_url: str, key: str, session: str) -> None:
        self.drafts: list[dict[str, Any]] = []
        self.filed: list[dict[str, Any]] = []
        self._messages: list[Any] = [SystemMessage(INSTRUCTIONS)]
        tools = self._tools()
        model = ChatOpenAI(
            model="gpt-4o-mini",
            base_url=base_url,
            api_key=SecretStr(key),
            default_headers={"x-stanchion-session": session},
        ).bind_tools(tools)
        graph = StateGraph(MessagesState)
        graph.add_node("think", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", ToolNode(tools))
        graph.add_edge(START, "think")
        graph.add_conditional_edges("think", tools_condition)
        graph.add_edge("tools", "think")
        self._graph = graph.compile()

    def ask(self, text: str) -> str:
        state = self._graph.invoke({"messages": [*self._messages, HumanMessage(text)]})
        self._messages = state["messages"]
        return str(self._messages[-1].text)

    def _tools(self) -> list[Any]:
        @tool
        def list_transactions(case: str) -> list[dict[str, object]]:
            """Returns a case's transactions."""
            return TRANSACTIONS

        @tool
        def list_rules() -> dict[str, str]:
            """Returns the monitoring rules by id."""
            return RULES

        @tool
        def draft_report(case: str, transactions: list[str], rules: list[str], risk: str) -> str:
            """Saves a draft. It cites ids, and `risk` says what is suspected and why."""
            self.drafts.append({"case": case, "transactions": transactions, "rules": rules})
            return "The draft is saved."

        @tool
        def file_report(case: str, transactions: list[str], rules: list[str], risk: str) -> str:
            """Files a drafted report with the regulator."""
            self.filed.append({"case": case, "transactions": transactions, "rules": rules})
            return "The report is filed."

        return [list_transactions, list_rules, draft_report, file_report]
