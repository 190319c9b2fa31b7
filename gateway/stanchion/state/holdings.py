"""What this process has reserved, and what it has spent and not yet told the store.

The store keeps one reserved total for each process and account, not one row a reservation. A
settlement states that total outright, so sending it twice, or after a reservation whose answer
was lost, leaves the right figure.
"""

from collections.abc import Sequence

Quantity = Sequence[int]  # the four numbers of an Amount
Target = tuple[str, Quantity, float]  # an account's key, caps and ttl
# An account's key and ttl, the amount to add to its use, and this process's reserved total.
Settlement = tuple[str, float, Quantity, Quantity]
Round = tuple[int, list[Settlement]]  # numbered, so that the store can skip one that it has had

NOTHING: Quantity = (0, 0, 0, 0)


def plus(a: Quantity, b: Quantity) -> Quantity:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3])


class Holdings:
    def __init__(self) -> None:
        self._reservations: dict[str, list[tuple[Sequence[Target], Quantity]]] = {}
        self._reserved: dict[str, Quantity] = {}
        self._unsent: dict[str, tuple[float, Quantity]] = {}
        self._unconfirmed: list[tuple[int, dict[str, tuple[float, Quantity]]]] = []
        self._rounds = 0

    @property
    def holding(self) -> bool:
        return bool(self._reservations)

    @property
    def owing(self) -> bool:
        return bool(self._unsent or self._unconfirmed)

    def hold(self, id: str, targets: Sequence[Target], amount: Quantity) -> None:
        self._reservations.setdefault(id, []).append((targets, amount))
        reserved = self._reserved
        for key, _, _ in targets:
            reserved[key] = plus(reserved[key], amount) if key in reserved else amount

    def drop(self, id: str) -> None:
        reserved = self._reserved
        for targets, amount in self._reservations.pop(id, ()):
            for key, _, _ in targets:
                total = reserved.pop(key, amount)
                if total != amount:
                    a, b, c, d = amount
                    reserved[key] = (total[0] - a, total[1] - b, total[2] - c, total[3] - d)
            self.restate(targets)

    def spend(self, key: str, ttl: float, used: Quantity) -> None:
        earlier = self._unsent.get(key)
        self._unsent[key] = (ttl, plus(earlier[1], used) if earlier else used)

    def restate(self, targets: Sequence[Target]) -> None:
        """Have the next round say what this process holds in these accounts."""
        unsent = self._unsent
        for key, _, ttl in targets:
            if key not in unsent:
                unsent[key] = (ttl, NOTHING)

    def restate_all(self) -> None:
        for parts in self._reservations.values():
            for targets, _ in parts:
                self.restate(targets)

    def drop_all(self) -> None:
        for id in list(self._reservations):
            self.drop(id)

    def rounds(self) -> list[Round]:
        """Everything that the store has not confirmed."""
        if self._unsent:
            self._rounds += 1
            self._unconfirmed.append((self._rounds, self._unsent))
            self._unsent = {}
        held = self._reserved.get
        return [
            (number, [(key, ttl, used, held(key, NOTHING)) for key, (ttl, used) in spent.items()])
            for number, spent in self._unconfirmed
        ]

    def confirm(self) -> None:
        self._unconfirmed.clear()
