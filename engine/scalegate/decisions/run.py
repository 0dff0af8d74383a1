"""One evaluation: what the drivers share, and how one subject is judged."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, cast

import msgspec

from scalegate.errors import Place
from scalegate.facts.pods import PodObserver
from scalegate.rules.catalog import Facts, LazyFacts
from scalegate.rules.cel import ExpressionError
from scalegate.rules.left_out import LeftOutError
from scalegate.rules.library import Library
from scalegate.rules.policy import Policy, Rule
from scalegate.simulation.budgets import Budgets
from scalegate.simulation.state import Simulation
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.facts.base import Outputs, Vocabulary
from scalegate_schemas.facts.pods import EvictionOutputs
from scalegate_schemas.facts.scheduling import YoungFacts
from scalegate_schemas.objects.meta import Object
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Decision, Notice

if TYPE_CHECKING:  # These bring in numpy and the ledger, which judging manifests doesn't need.
    from scalegate.facts.nodes import NodeObserver
    from scalegate.simulation.scale_up.loop import Provisioned
    from scalegate.snapshot.scheduler import Placement
    from scalegate_schemas.scale_up import ScaleUp

Derivers = Mapping[str, Callable[[Any], Any]]
"""For each group of facts, the function that derives it from the subject."""

Watcher = Callable[[Policy, Decision, Facts], None]
"""Sees each decision as it is made, while its lazy facts can still be derived."""

RuleFilter = Callable[[Iterator[Rule]], Iterator[Rule]]

UNKNOWABLE = (UndecidedError, LeftOutError, ExpressionError)
"""What deriving a fact raises if the input doesn't allow an answer."""


@dataclass(slots=True)
class Judgement(Generic[Outputs]):
    """A decision as the engine reads it. `decision.details` is for reports alone."""

    decision: Decision
    rule: Rule | None
    """None if the facts could not be derived."""
    outputs: Outputs
    notes: Sequence[Rule] = ()
    warnings: tuple[Notice, ...] = ()

    @property
    def verdict(self) -> str:
        return self.decision.verdict


class Run(Simulation):
    """A simulation, the policies, and what they have decided so far."""

    def __init__(self, cluster: Cluster, library: Library, now: datetime, watcher: Watcher | None = None) -> None:
        super().__init__(cluster, library.params.values, now)
        self.library, self.watcher = library, watcher
        self.judged: dict[str, MutableMapping[str, Judgement[Any]]] = defaultdict(dict)
        """By policy, then by subject."""
        self.kept_fields: frozenset[str] | None = None
        """If the input is a saved snapshot, the fields that a `cel` condition can count on."""
        self.node_lists = True
        """Whether a pending pod's details list every node that it fits, which takes pods times nodes."""
        self.finished: set[str] = set()
        """The policies whose drivers have run."""
        self.places: Mapping[str, Place] = {}
        """Where each subject stands in the input."""
        self.decisions: list[Decision] = []
        self.warnings: list[Notice] = []
        self.errors: list[Notice] = []
        self.halt: Notice | None = None
        """The warning, if any, about what stops all scale-down."""
        self.totals: dict[str, Counter[str]] = defaultdict(Counter)
        """Figures for the summary, beyond the counts of verdicts."""
        self.displaced: list[Pod] = []
        """Pods whose node a what-if has removed. They count as pending."""
        self.placed: dict[str, Placement] = {}
        """The pending pods that have room together, by subject. They are in the snapshot."""
        self.young: dict[str, YoungFacts] = {}
        """By subject, for the pending pods that would fit a node that may be starting."""
        self.awaited: dict[str, str] = {}
        """Nodes that look ready and may be starting, each with a pending pod that would then fit it."""
        self.bookings: dict[str, list[Pod]] = {}
        """The pods that reserve room for each ProvisioningRequest."""
        self.provisioned: list[Provisioned] = []
        """The nodes that atomic ProvisioningRequests get. They are not in the snapshot."""
        self.scale_up: ScaleUp | None = None
        """For the pending pods, if there are any."""

    def supposing(self, cluster: Cluster | None = None, library: Library | None = None) -> "Run":
        """This run with other objects or params. It shares the snapshot and what was judged, so it costs little."""
        _ = self.scheduler, self.nodes  # built first, so that they are shared
        other = copy(self)
        other.cluster, other.library = cluster or self.cluster, library or self.library
        other.params, other.watcher = other.library.params.values, None
        other.decisions, other.warnings, other.errors = [], [], []
        other.judged = defaultdict(dict, {name: ChainMap({}, each) for name, each in self.judged.items()})
        if cluster:
            other.pods, other.budgets = PodObserver(cluster, self.now), Budgets(cluster)
        if library:
            del other.nodes
        return other

    @property
    def evictions(self) -> Mapping[str, Judgement[EvictionOutputs]]:
        return self.judged["eviction"]

    def eviction_of(self, pod: Pod) -> Judgement[EvictionOutputs] | None:
        """None for a pod that only reserves room on its node: a nominated, pending or booked one."""
        return self.evictions.get(pod.subject) if pod.node else None

    @cached_property
    def pods(self) -> PodObserver:
        return PodObserver(self.cluster, self.now)

    @cached_property
    def budgets(self) -> Budgets:
        return Budgets(self.cluster)

    @cached_property
    def nodes(self) -> "NodeObserver":
        from scalegate.facts.nodes import NodeObserver

        return NodeObserver(self)

    @property
    def pod_derivers(self) -> Derivers:
        return {
            "pod": self.pods.pod,
            "namespace": lambda pod: self.pods.namespace(pod.namespace),
            "young": lambda pod: self.young.get(pod.subject) or YoungFacts(),
        }

    def facts_of(self, item: object, derivers: Derivers) -> LazyFacts:
        """`cel` reads the cluster's JSON of the item, unless `derivers` has a group `object`."""
        known = {"params": self.params, "now": self.now, "kept_fields": self.kept_fields}
        return LazyFacts({"object": self._raw_object, **derivers}, item, **known)

    def judge(
        self, vocabulary: Vocabulary[Outputs], item: Object, derivers: Derivers, subject: str = ""
    ) -> Judgement[Outputs]:
        """Ask a policy about one object. Nothing is recorded until `record`."""
        return self.judge_facts(vocabulary, subject or item.subject, self.facts_of(item, derivers))

    def judge_facts(self, vocabulary: Vocabulary[Outputs], subject: str, facts: LazyFacts) -> Judgement[Outputs]:
        policy = self.library.policies[vocabulary.name]
        try:
            judgement = cast("Judgement[Outputs]", _decide(policy, subject, facts))
        except (UndecidedError, LeftOutError) as error:
            judgement = undecided(vocabulary, subject, error.cause, str(error))
        except ExpressionError as error:
            judgement = undecided(vocabulary, subject, "ExpressionFailed", str(error))
            self.errors.append(Notice(code="cel-failed", subject=subject, message=str(error)))
        if self.watcher:
            self.watcher(policy, judgement.decision, facts)
        return judgement

    def judge_by_each_rule(
        self, vocabulary: Vocabulary[Outputs], subject: str, facts: LazyFacts, chosen: RuleFilter = iter
    ) -> Iterator[Judgement[Outputs]]:
        """What each rule that matches would decide if it came first. A fact that can't be known hides no later rule."""
        policy = self.library.policies[vocabulary.name]
        with suppress(*UNKNOWABLE):
            for rule in chosen(policy.matching(facts, lambda _, error: isinstance(error, UNKNOWABLE))):
                with suppress(*UNKNOWABLE):
                    yield _decide(policy, subject, facts, rule)

    def record(self, judgement: Judgement[Any], **details: Any) -> Decision:
        """Details that are None are left out."""
        decision = judgement.decision
        for key, value in details.items():
            if value is not None:
                decision.details[key] = value
        self.judged[decision.policy][decision.subject] = judgement
        self.decisions.append(decision)
        self.warnings += judgement.warnings
        return decision

    def _raw_object(self, item: Object) -> Any:
        if item.subject not in self.cluster.raw:
            raise ExpressionError("a cel condition can't read an object that is not in the input")
        return msgspec.json.decode(self.cluster.raw[item.subject])


def undecided(vocabulary: Vocabulary[Outputs], subject: str, reason: str, cause: str) -> Judgement[Outputs]:
    decision = Decision(
        policy=vocabulary.reported_as,
        subject=subject,
        verdict="undecided",
        reason=reason,
        rule="undecided",
        message=f"It can't be decided: {cause}.",
    )
    return Judgement(decision, None, vocabulary.outputs())


def _decide(policy: Policy, subject: str, facts: LazyFacts, rule: Rule | None = None) -> Judgement[Any]:
    rule, notes, outputs = policy.decide(facts, rule)
    decision = Decision(
        policy=policy.vocabulary.reported_as,
        subject=subject,
        verdict=rule.verdict,
        reason=rule.reason,
        rule=rule.id,
        message=rule.message_for(facts),
        fix=rule.fix.render(facts),
        source=rule.source,
    )
    warnings = tuple(
        Notice(code=note.id, subject=subject, message=note.message.render(facts), fix=note.fix.render(facts))
        for note in notes
        if note.message.parts
    )
    return Judgement(decision, rule, policy.typed_outputs(*outputs.items()), notes, warnings)
