"""The expanders, which choose among the groups' options."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from scalegate.documents import parse_documents, place
from scalegate.errors import InputError, problem, problems_in
from scalegate.simulation.scale_up.limits import UnreadableError
from scalegate.simulation.scale_up.options import Option
from scalegate.simulation.state import Simulation
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.objects.autoscaling import PRIORITIES, ConfigMap

_NEED_MORE_THAN_A_DUMP = {"price": "the cloud's prices", "grpc": "a server of your own"}


class Choice(NamedTuple):
    best: list[Option]
    """The autoscaler takes any of these, at random."""
    dropped: list[tuple[Option, str]]
    """Each with the expander that dropped it."""


class Expanders:
    def __init__(self, sim: Simulation) -> None:
        self._sim, self._names = sim, [name.strip() for name in sim.params["expander"].split(",")]
        self._scores: dict[str, Callable[[Option], float]] = {
            "least-waste": _waste,
            "least-nodes": lambda option: option.nodes,
            "most-pods": lambda option: -sum(option.pods.values()),
            "random": lambda option: 0,
        }

    def choose(self, options: Sequence[Option]) -> Choice:
        """Raises UndecidedError or UnreadableError if the input doesn't say what an expander would choose."""
        choice = Choice(list(options), [])
        for name in self._names:
            if len({option.template.group for option in choice.best}) == 1 and name not in _OWN_NUMBERS:
                continue
            scores = list(map(self._score(name), choice.best))
            lowest = min(scores)
            choice.dropped.extend(
                (each, name) for each, score in zip(choice.best, scores, strict=True) if score > lowest
            )
            choice.best[:] = [each for each, score in zip(choice.best, scores, strict=True) if score == lowest]
            if name == "random":
                break
        return choice

    def unreadable_settings(self) -> list[UnreadableError]:
        """Whether or not a choice depends on them."""
        found = []
        for name in self._names:
            try:
                self._score(name)
            except UnreadableError as error:
                found.append(error)
            except UndecidedError:
                continue
        return found

    def _score(self, name: str) -> Callable[[Option], float]:
        self._sim.require_params("expander")
        if name in _NEED_MORE_THAN_A_DUMP:
            raise UndecidedError("ExpanderUnknown", f"the expander {name} asks {_NEED_MORE_THAN_A_DUMP[name]}")
        if name == "priority":
            return partial(_rank, self._priorities)
        if name not in self._scores:
            known = ", ".join(sorted([*self._scores, "priority", *_NEED_MORE_THAN_A_DUMP]))
            raise UnreadableError(f"--expander takes some of {known}, not {name[:40]!r}", param="expander")
        return self._scores[name]

    @cached_property
    def _priorities(self) -> list[tuple[int, re.Pattern[str]]]:
        found = [each for each in self._sim.cluster.all(ConfigMap) if each.name == PRIORITIES]
        if not found:
            raise UndecidedError(
                "IncompleteInput", f"the expander is priority, and the input lacks the ConfigMap {PRIORITIES}"
            )
        config_map = min(found, key=lambda each: each.namespace != "kube-system")
        try:
            return _parse_priorities(str(config_map.data.get("priorities") or ""))
        except InputError as error:
            first = problems_in(error)[0]
            line = f", at line {first.place.line}," if first.place else ""
            raise UnreadableError(
                f"Its data.priorities{line} can't be read: {first.cause}", subject=config_map.subject
            ) from None


_OWN_NUMBERS = ("least-waste", "least-nodes", "most-pods")
"""The expanders that can tell apart the zones of one group."""


def _rank(priorities: Sequence[tuple[int, re.Pattern[str]]], option: Option) -> int:
    """The autoscaler treats a priority below -1 like none: such a group is used only if no other is ranked."""
    names = option.template.group.cloud_names or [option.template.group.name]
    return -max([-2, *(number for number, pattern in priorities if any(map(pattern.search, names)))])


def _parse_priorities(text: str) -> list[tuple[int, re.Pattern[str]]]:
    documents = parse_documents(text.encode(errors="replace"), "data.priorities")
    if not documents:
        raise problem("it is missing or empty")
    found = []
    for number, patterns in documents[0].data.items():
        if not re.fullmatch(r"[-+]?[0-9]{1,18}", number):
            raise problem(f"the priority {number[:40]!r} is not a whole number", place(number))
        if not isinstance(patterns or [], list) or not all(isinstance(each, str) for each in patterns or ()):
            raise problem(f"the priority {number} needs a list of patterns", place(number))
        found += [(int(number), _compiled(pattern)) for pattern in patterns or ()]
    return found


_ONLY_IN_GO = re.compile(r"\[:\^?[a-z]+:\]|\\[pP]")


def _compiled(pattern: str) -> re.Pattern[str]:
    if _ONLY_IN_GO.search(pattern):
        raise problem(f"{pattern[:40]!r} has a named class of characters, which scalegate can't read", place(pattern))
    try:
        return re.compile(pattern)
    except re.error as error:
        raise problem(f"{pattern[:40]!r} is not a regular expression: {error.msg}", place(pattern)) from None


def _waste(option: Option) -> float:
    """The unused shares of CPU and memory, summed."""
    waste = 0.0
    for resource in ("cpu", "memory"):
        offered = option.template.node.capacity.get(resource, 0) * option.nodes
        requested = sum(each.requests.get(resource, 0) * count for each, count in option.pods.items())
        waste += (offered - requested) / offered if offered else 0
    return waste
