"""Which bound pods a policy can't tell apart, so that one judgement serves for all of them."""

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from operator import itemgetter

from scalegate.decisions.run import UNKNOWABLE, Derivers, Run
from scalegate.facts.annotations import bears_on_facts
from scalegate.rules.catalog import LazyFacts
from scalegate.rules.policy import Policy
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget


class ReplicaKeys:
    """Replicas share their equal parts, so most keys are found by the ids of those."""

    def __init__(self, run: Run, policy: Policy, derivers: Derivers) -> None:
        self._run, self._derivers, tests = run, derivers, policy.per_pod_tests
        self._tests = None if tests is None else [test.as_function() for test in tests]
        self._shared_facts: dict[Hashable, LazyFacts] = {}
        selectors = filter(None, (budget.selector for budget in run.cluster.all(Budget)))
        selected_by = {key for selector in selectors for key, _, _ in selector.requirements}
        self._labels = _seen(policy.keys_read("pod.labels") | selected_by)
        self._annotations = _seen(policy.keys_read("pod.annotations"))
        self._numbers: dict[Hashable, int] = {}
        self._by_ids: dict[tuple[int, int, int], tuple[int | None, Pod]] = {}
        """With a pod that has those parts, so that the ids are not used again."""

    def of(self, pod: Pod) -> Hashable:
        """Equal for pods that get the same decision. None for one that must be judged itself."""
        metadata = pod.metadata
        if self._tests is None or metadata.deletion_timestamp:
            return None
        ids = id(metadata.owner_references), id(pod.status), id(pod.shared_spec)
        number, _ = self._by_ids.get(ids) or self._by_ids.setdefault(ids, (self._number(pod), pod))
        if number is None:
            return None
        shared = number, metadata.namespace, self._labels(metadata.labels), self._annotations(metadata.annotations)
        if (facts := self._shared_facts.get(shared)) is None:
            facts = self._shared_facts[shared] = self._run.facts_of(pod, self._derivers)
        facts["pod"], key = self._run.pods.per_pod(pod), [id(facts)]
        try:
            for test in self._tests:
                key.append(test(facts))
        except UNKNOWABLE:
            return None
        return tuple(key)

    def _number(self, pod: Pod) -> int | None:
        """Equal if facts can't tell these parts apart. A StatefulSet's pods differ in the names of their claims."""
        spec, controller = pod.shared_spec, pod.metadata.controller
        if controller is None or controller.kind == "Node":
            return None
        volumes = tuple((each.name, each.local, bool(each.claim_name)) for each in spec.volumes)
        claims = len(spec.resource_claims)
        key = id(controller), id(pod.status), volumes, spec.tolerations, spec.priority, spec.priority_class_name, claims
        return self._numbers.setdefault(key, len(self._numbers))


def _seen(read: set[str | None]) -> Callable[[Mapping[str, str]], Hashable]:
    """Gives the entries of a map on which a decision can depend. A key of None stands for all of them."""
    getter_of = cache(itemgetter)

    @cache
    def of_those_that_matter(*keys: str) -> Callable[[Mapping[str, str]], Hashable] | None:
        matter = [key for key in keys if None in read or key in read or bears_on_facts(key)]
        return getter_of(*matter) if matter else None

    return lambda entries: (get := of_those_that_matter(*entries)) and (get, get(entries))
