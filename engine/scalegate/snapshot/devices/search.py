"""The devices that a pod's claims would get on one node: alternatives, then matching attributes, then packing."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from scalegate.snapshot.devices.holdings import Holdings
from scalegate.snapshot.devices.inventory import Shelf
from scalegate.snapshot.devices.matching import DeviceMatcher, DeviceOffer, DeviceOffers
from scalegate.snapshot.devices.packing import Draws, Move, Steps, pack
from scalegate.snapshot.devices.pools import Device
from scalegate.snapshot.devices.requests import MOST_DEVICES_PER_CLAIM, Constraint, Option, Request, Shape, asks_for_all
from scalegate.snapshot.refusals import UndecidedError

SEARCH_BUDGET = 200_000
"""Steps for one pod on one node."""


class Pick(NamedTuple):
    claim: int
    offer: DeviceOffer
    admin: bool


class _Need(NamedTuple):
    claim: int
    option: Option
    amount: int
    offers: tuple[DeviceOffer, ...]


class _Tie(NamedTuple):
    """A matchAttribute constraint of one claim."""

    claim: int
    constraint: Constraint

    def binds(self, need: _Need) -> bool:
        return need.claim == self.claim and self.constraint in need.option.constraints


class DeviceSearch:
    def __init__(self, shelf: Shelf, matcher: DeviceMatcher, holdings: Holdings) -> None:
        self._shelf = shelf
        self._matcher = matcher
        self._holdings = holdings
        self._budget = Steps(SEARCH_BUDGET)

    def run(self, shapes: Sequence[Shape]) -> list[Pick] | None:
        for pool in self._shelf.pools:
            if pool.has_duplicates:
                raise UndecidedError("InvalidPool", f"pool {pool.driver}/{pool.name} lists a device twice")
            if not pool.complete and asks_for_all(shapes):
                text = f"a request asks for all devices, and pool {pool.driver}/{pool.name} is incomplete"
                raise UndecidedError("IncompletePool", text)
        needs: list[_Need] = []
        choices: list[tuple[int, Request]] = []
        for claim, shape in enumerate(shapes):
            for request in shape:
                if len(request) > 1:
                    choices.append((claim, request))
                elif (more := self._needs(claim, request[0])) is None:
                    return None
                else:
                    needs += more
        if _too_large(needs) and any(need.option.amount is None for need in needs):
            raise UndecidedError(
                "ClaimTooLarge", f"all the devices are more than the {MOST_DEVICES_PER_CLAIM} that a claim can hold"
            )
        return self._choose(needs, choices)

    def _choose(self, needs: list[_Need], choices: Sequence[tuple[int, Request]]) -> list[Pick] | None:
        picks = None if _too_large(needs) else self._solve(needs)
        if picks is None or not choices:
            return picks
        claim, request = choices[0]
        for option in request:
            more = self._needs(claim, option)
            if more is not None and (picks := self._choose(needs + more, choices[1:])) is not None:
                return picks
        return None

    def _needs(self, claim: int, option: Option) -> list[_Need] | None:
        """None if the option can't be met even by itself."""
        offers = self._shelf.offers.get(option.want)
        if offers is None:
            offers = self._shelf.offers[option.want] = self._matcher.offers(option.want, self._shelf.devices)
        for device, error in offers.unknown:
            if option.admin or option.amount is None or not self._holdings.is_taken(device):
                raise error.with_traceback(None)
        if option.amount is None:
            return self._needs_for_all(claim, option, offers)
        free = tuple(offer for offer in offers.usable if self._is_free(offer, option))
        for constraint in option.constraints:
            free = tuple(offer for offer in free if offer.device.attribute(constraint.attribute))
        need = _Need(claim, option, option.amount, free)
        return [need] if _has_enough(need) else None

    def _is_free(self, offer: DeviceOffer, option: Option) -> bool:
        if not option.admin and self._holdings.is_taken(offer.device):
            return False
        return not offer.share or self._holdings.has_room(*offer)

    def _needs_for_all(self, claim: int, option: Option, offers: DeviceOffers) -> list[_Need] | None:
        every = [offer for offer in offers.usable if self._holdings.has_room(*offer)]
        if not every or any(self._holdings.has_room(*offer) for offer in offers.tainted):
            return None
        if not all(self._is_free(offer, option) for offer in every):
            return None
        for constraint in option.constraints:
            keys = [constraint.keys(offer.device) for offer in every]
            most_shared = max(Counter(key for each in keys for key in each).values(), default=0)
            if not all(keys) or most_shared != (1 if constraint.distinct else len(every)):
                # The scheduler gives up on the pod here, whatever other nodes would do.
                text = f"a request asks for all devices, and they break its constraint on {constraint.attribute}"
                raise UndecidedError("ConstraintOnAll", text)
        return [_Need(claim, option, 1, (offer,)) for offer in every]

    def _solve(self, needs: list[_Need]) -> list[Pick] | None:
        ties = {_Tie(need.claim, each) for need in needs for each in need.option.constraints if not each.distinct}
        if not ties:
            return self._pack(needs)
        ordered = sorted(ties)
        return self._bind(needs, [(tie, _likeness(tie, needs)) for tie in ordered], {})

    def _bind(
        self, needs: list[_Need], ties: Sequence[tuple[_Tie, Hashable]], floors: dict[Hashable, int]
    ) -> list[Pick] | None:
        """Give each tie a value. Ties that are alike take theirs in rising order, since swapping them gains nothing."""
        picks = self._pack([need for need in needs if not any(tie.binds(need) for tie, _ in ties)])
        if picks is None or not ties:
            return picks
        tie, likeness = ties[0]
        groups = {index: _by_value(need, tie) for index, need in enumerate(needs) if tie.binds(need)}
        values = list(groups[min(groups)])
        self._budget.spend(sum(len(needs[index].offers) for index in groups))
        for rank in range(floors.get(likeness, 0), len(values)):
            narrowed = [
                need._replace(offers=tuple(groups[index].get(values[rank], ()))) if index in groups else need
                for index, need in enumerate(needs)
            ]
            enough = all(_has_enough(narrowed[index]) for index in groups)
            if enough and (picks := self._bind(narrowed, ties[1:], {**floors, likeness: rank})) is not None:
                return picks
        return None

    def _pack(self, needs: list[_Need]) -> list[Pick] | None:
        self._budget.spend()
        if (picks := _first_come(needs)) is not None:
            return picks
        meters = _Meters(self._holdings, {need.claim for need in needs if need.option.admin})
        groups = meters.merged(needs)
        rank = {device: index for index, device in enumerate(self._shelf.devices)}
        offered = [(index, offer) for index, group in enumerate(groups) for offer in group[0].offers]
        offered.sort(key=lambda each: rank[each[1].device])
        moves = [meters.move(index, groups[index][0], offer) for index, offer in offered]
        made = pack([sum(need.amount for need in group) for group in groups], moves, meters.levels, self._budget)
        if made is None:
            return None
        takers = [(need for need in group for _ in range(need.amount)) for group in groups]
        taken = [(next(takers[offered[move][0]]), offered[move][1]) for move in made]
        return [Pick(need.claim, offer, need.option.admin) for need, offer in taken]


class _Meters:
    """States the rules of allocation as meters to draw on."""

    def __init__(self, holdings: Holdings, admin_claims: set[int]) -> None:
        self.levels: dict[Hashable, int] = {}
        self._holdings = holdings
        self._admin_claims = sorted(admin_claims)
        self._drawn = cache(holdings.drawn)

    def merged(self, needs: Sequence[_Need]) -> list[list[_Need]]:
        """Needs that draw on the same meters are one need to the search."""
        groups: dict[Hashable, list[_Need]] = {}
        for need in needs:
            distinct = tuple(each for each in need.option.constraints if each.distinct)
            claim = need.claim if distinct or self._admin_claims else None
            groups.setdefault((claim, need.option.admin, distinct, need.offers), []).append(need)
        return list(groups.values())

    def move(self, index: int, need: _Need, offer: DeviceOffer) -> Move:
        device = offer.device
        singles: list[Hashable] = [] if device.shareable else list(self._slots(need, device))
        slot = singles[0] if singles else None
        distinct = (each for each in need.option.constraints if each.distinct)
        singles += [(need.claim, each, key) for each in distinct for key in each.keys(device)]
        self.levels.update(dict.fromkeys(singles, 1))
        draws: Draws = tuple((meter, 1) for meter in singles)
        if device.counters:
            drawn = self._drawn(device.pool)
            self.levels.update((counter, counter.limit - drawn[counter]) for counter, _ in device.counters)
        if not device.shareable:
            return Move(index, draws + device.counters, slot)
        self.levels.update(((device, name), left) for name, left in self._holdings.capacity_left(device).items())
        draws += tuple(((device, name), amount) for name, amount in offer.share)
        if not device.counters or device.id in self._holdings.by_device:
            return Move(index, draws)
        self.levels[device] = 1
        return Move(index, draws, first_use=((device, 1), *device.counters))

    def _slots(self, need: _Need, device: Device) -> Iterator[Hashable]:
        """Admin access ignores other claims, but closes the device to its own and to the pod's later ones."""
        if need.option.admin:
            yield device, need.claim
        else:
            yield device
            yield from ((device, claim) for claim in self._admin_claims if claim <= need.claim)


def _first_come(needs: Sequence[_Need]) -> list[Pick] | None:
    """The usual case needs no search: whole devices, and each need takes the first that are left."""
    picks: dict[Device, Pick] = {}
    for claim, option, amount, offers in needs:
        wanted = len(picks) + amount
        if any(constraint.distinct for constraint in option.constraints):
            return None
        for offer in offers:
            if offer.device.counters or offer.device.shareable:
                return None
            if offer.device not in picks:
                picks[offer.device] = Pick(claim, offer, option.admin)
                if len(picks) == wanted:
                    break
        else:
            return None
    return list(picks.values())


def _has_enough(need: _Need) -> bool:
    return len(need.offers) >= need.amount or any(offer.device.shareable for offer in need.offers)


def _too_large(needs: Sequence[_Need]) -> bool:
    if sum(need.amount for need in needs) <= MOST_DEVICES_PER_CLAIM:
        return False
    sizes: Counter[int] = Counter()
    for need in needs:
        sizes[need.claim] += need.amount
    return max(sizes.values()) > MOST_DEVICES_PER_CLAIM


def _by_value(need: _Need, tie: _Tie) -> dict[Hashable, list[DeviceOffer]]:
    groups: dict[Hashable, list[DeviceOffer]] = {}
    for offer in need.offers:
        for key in tie.constraint.keys(offer.device):
            groups.setdefault(key, []).append(offer)
    return groups


def _likeness(tie: _Tie, needs: Sequence[_Need]) -> Hashable:
    """Equal for two ties only if their needs could trade devices."""
    bound = [need for need in needs if tie.binds(need)]
    if any(len(need.option.constraints) > 1 for need in bound) or any(need.option.admin for need in needs):
        return tie
    return tie.constraint.attribute, tuple((need.amount, need.offers) for need in bound)
