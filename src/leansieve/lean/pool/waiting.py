"""The order in which waiting checks get a worker. The caller holds the lock."""

from collections import Counter, deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import chain, count, islice
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Family = tuple[str, int]
"""The imports, and a number that is the same for the attempts on one theorem."""

_MOST_AHEAD = 256
_LONGEST_RUN = 128
"""A thread takes at most this many of one family in a row, so that the other families get a turn."""


class Place(NamedTuple):
    """Who asked for a check, and which theorem it attempts."""

    client: Hashable
    request: Hashable
    family: Family


@dataclass
class _Request(Generic[Item]):
    client: Hashable
    turn: int
    """When it came, or when its last check ended."""
    is_new: bool = True
    families: dict[Family, deque[Item]] = field(default_factory=dict)


@dataclass
class Seat:
    """What one thread has been checking. A worker is faster on more attempts at the same theorem."""

    family: Family = ("", 0)
    run: int = 0
    met_runaway: bool = False


class Waiting(Generic[Item]):
    """Shares the workers among clients, then among their requests, and keeps families together."""

    def __init__(self) -> None:
        self._requests: dict[Hashable, _Request[Item]] = {}
        self._in_hand: Counter[tuple[str, Hashable]] = Counter()
        self._clock = count()

    def __bool__(self) -> bool:
        return bool(self._requests)

    def items(self) -> list[Item]:
        families = (request.families.values() for request in self._requests.values())
        return [item for queues in families for queue in queues for item in queue]

    def add(self, item: Item, place: Place) -> None:
        request = self._requests.setdefault(
            place.request, _Request(place.client, next(self._clock))
        )
        request.families.setdefault(place.family, deque()).append(item)

    def take(self, seat: Seat) -> tuple[Item, Place]:
        def rank(name: Hashable) -> tuple[int, int, int]:
            request = self._requests[name]
            # Behind a flood of runaways, each in its own request, the oldest is one more of them.
            turn = -request.turn if seat.met_runaway and request.is_new else request.turn
            return self._in_hand["client", request.client], self._in_hand["request", name], turn

        name = min(self._requests, key=rank)
        request = self._requests[name]
        families, request.is_new, seat.run = request.families, False, seat.run + 1
        if seat.family not in families or seat.run > _LONGEST_RUN:
            seat.family, seat.run = self._next_family(families, seat.family), 0
        item = families[seat.family].popleft()
        if not families[seat.family]:
            del families[seat.family]
        if not families:
            del self._requests[name]
        place = Place(request.client, name, seat.family)
        self._in_hand.update(place._asdict().items())
        return item, place

    def _next_family(self, families: dict[Family, deque[Item]], last: Family) -> Family:
        """The oldest that no thread has, and if possible one with the imports that are already loaded.

        If every family is taken, two threads share one, and no core stays idle.
        """
        if last in families:
            families[last] = families.pop(last)
        near = islice(families, _MOST_AHEAD)
        free = [family for family in near if not self._in_hand["family", family]]
        loaded = (family for family in free if family[0] == last[0] and family != last)
        return next(chain(loaded, free, families))

    def release(self, place: Place) -> None:
        self._in_hand -= Counter(place._asdict().items())
        if request := self._requests.get(place.request):
            request.turn = next(self._clock)
