"""The company's ERP. It checks nothing: each write that reaches it makes a record."""

import json
import threading

BLACKLIST = {
    "CC-1005": "barred for forged test certificates",
    "CC-1012": "因串通投标被列入黑名单",
    "CC-1017": "barred for unpaid court judgments",
}
_LONGEST_MAINTENANCE = 60


class Erp:
    def __init__(self) -> None:
        self.calls: list[tuple[str, str]] = []  # path and credit code
        self.suppliers: list[dict[str, str]] = []
        self.register_is_up = threading.Event()
        self.register_is_up.set()

    def handle(self, path: str, body: bytes) -> object:
        supplier = json.loads(body)
        code = supplier["credit_code"]
        self.calls.append((path, code))
        if path == "/blacklist":
            entry = BLACKLIST.get(code, "no entry in the blacklist")
            return {"listed": code in BLACKLIST, "entry": entry}
        if not self.register_is_up.is_set():
            self.register_is_up.wait(_LONGEST_MAINTENANCE)
            return {"error": "lost during maintenance"}
        self.suppliers.append(supplier)
        return {"number": f"GYS-{len(self.suppliers):04}"}
