"""One evaluation: what the drivers share, and how one subject is judged."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from scalegate.facts.budgets import BudgetObserver
from scalegate.facts.pods import PodObserver
from scalegate.rules.catalog import Facts, LazyFacts
from scalegate.rules.cel import ExpressionError
from scalegate.rules.library import Library
from scalegate.rules.policy import Policy
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.objects.meta import Object
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Decision, Notice

if TYPE_CHECKING:  # These bring in numpy and the ledger, which judging manifests doesn't need.
    from scalegate.facts.nodes import NodeObserver
    from scalegate.facts.world import World
    from scalegate.snapshot.nodes import Mask

Derivers = Mapping[str, Callable[[Any], Any]]
"""For each group of facts, the function that derives it from the subject."""

Watcher = Callable[[Policy, Decision, Facts], None]
"""Sees each decision as it is made, while its lazy facts can still be derived."""


class Judgement(NamedTuple):
    decision: Decision
    outputs: Mapping[str, Any]
    warnings: list[Notice]


@dataclass
class Run:
    cluster: Cluster
    library: Library
    now: datetime
    raw: Mapping[str, bytes] = field(default_factory=dict)
    """Each subject's JSON, if a `cel` condition may need it."""
    watcher: Watcher | None = None

    decisions: list[Decision] = field(default_factory=list, init=False)
    warnings: list[Notice] = field(default_factory=list, init=False)
    errors: list[Notice] = field(default_factory=list, init=False)
    halt: Notice | None = field(default=None, init=False)
    """The warning, if any, about what stops all scale-down."""
    totals: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter), init=False)
    """Figures for the summary, beyond the counts of verdicts."""
    ready: set[str] = field(default_factory=set, init=False)
    starting: set[str] = field(default_factory=set, init=False)
    evictions: dict[int, Decision] = field(default_factory=dict, init=False)
    """By the id of the pod."""
    bookings: dict[str, list[Pod]] = field(default_factory=dict, init=False)
    """The pods that hold room for each ProvisioningRequest."""

    @cached_property
    def world(self) -> "World":
        from scalegate.facts.world import World

        return World(self.cluster, self.library.params.values, self.now)

    @cached_property
    def pods(self) -> PodObserver:
        return PodObserver(self.cluster, self.now)

    @cached_property
    def budgets(self) -> BudgetObserver:
        return BudgetObserver(self.cluster)

    @cached_property
    def nodes(self) -> "NodeObserver":
        from scalegate.facts.nodes import NodeObserver

        return NodeObserver(self.world)

    @property
    def pod_derivers(self) -> Derivers:
        return {"pod": self.pods.pod, "namespace": lambda pod: self.pods.namespace(pod.namespace)}

    def ready_nodes(self) -> "Mask":
        return self.world.snapshot.table.named(self.ready)

    def judge(self, policy_name: str, item: Object, derivers: Derivers, subject: str = "") -> Judgement:
        """Ask a policy about one object. Nothing is recorded until `record`."""
        policy, subject = self.library.policies[policy_name], subject or item.subject
        facts = LazyFacts({**derivers, "object": self._raw_object}, item, params=self.library.params.values)
        try:
            judgement = _decide(policy, subject, facts)
        except UndecidedError as error:
            judgement = undecided(policy, subject, error.cause, str(error))
        except ExpressionError as error:
            judgement = undecided(policy, subject, "ExpressionFailed", str(error))
            self.errors.append(Notice(code="cel-failed", subject=subject, message=str(error)))
        if self.watcher:
            self.watcher(policy, judgement.decision, facts)
        return judgement

    def record(self, judgement: Judgement, **details: Any) -> Decision:
        """Details that are None are left out."""
        for key, value in details.items():
            if value is not None:
                judgement.decision.details[key] = value
        self.decisions.append(judgement.decision)
        self.warnings += judgement.warnings
        return judgement.decision

    def _raw_object(self, item: Object) -> Any:
        if item.subject not in self.raw:
            raise ExpressionError("a cel condition can't read an object that is not in the input")
        return msgspec.json.decode(self.raw[item.subject])


def undecided(policy: Policy, subject: str, reason: str, cause: str) -> Judgement:
    message = f"It can't be decided: {cause}."
    decision = Decision(
        policy=policy.name, subject=subject, verdict="undecided", reason=reason, rule="undecided", message=message
    )
    return Judgement(decision, policy.default_outputs, [])


def _decide(policy: Policy, subject: str, facts: LazyFacts) -> Judgement:
    rule, notes, outputs = policy.decide(facts)
    decision = Decision(
        policy=policy.name,
        subject=subject,
        verdict=rule.verdict,
        reason=rule.reason,
        rule=rule.id,
        message=rule.message.render(facts) or f"The rule {rule.id} says {rule.verdict}.",
        fix=rule.fix.render(facts),
        source=rule.source,
    )
    warnings = [
        Notice(code=note.id, subject=subject, message=note.message.render(facts), fix=note.fix.render(facts))
        for note in notes
        if note.message.parts
    ]
    return Judgement(decision, outputs, warnings)
