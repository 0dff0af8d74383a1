"""Which bound pods a policy can't tell apart, so that one judgement serves for all of them."""

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from types import SimpleNamespace

from scalegate.decisions.run import Run
from scalegate.facts.annotations import bears_on_facts
from scalegate.rules.policy import Policy
from scalegate_schemas.objects.pods import Pod, PodSpec
from scalegate_schemas.objects.workloads import Budget


class ReplicaKeys:
    """Replicas share their equal parts, so most keys are found by the ids of those."""

    def __init__(self, run: Run, policy: Policy) -> None:
        self._run, tests = run, policy.per_pod_tests
        self._tests = None if tests is None else [test.as_function() for test in tests]
        self._facts: dict[str, object] = {"params": run.params, "now": run.now}
        selectors = filter(None, (budget.selector for budget in run.cluster.all(Budget)))
        selected_by = {key for selector in selectors for key, _, _ in selector.requirements}
        self._labels = _seen(policy.keys_read("pod.labels") | selected_by)
        self._annotations = _seen(policy.keys_read("pod.annotations"))
        self._numbers: dict[Hashable, int] = {}
        self._by_id: dict[tuple[int, int], int] = {}
        self._kept: list[Pod] = []
        """So that the ids are not used again."""

    def of(self, pod: Pod) -> Hashable:
        """Equal for pods that get the same decision. None for one that must be judged itself."""
        metadata, spec, controller = pod.metadata, pod.spec, pod.metadata.controller
        if self._tests is None or metadata.deletion_timestamp or controller is None or controller.kind == "Node":
            return None
        self._kept.append(pod)
        self._facts["pod"] = SimpleNamespace(**self._run.pods.per_pod(pod))
        return (
            metadata.namespace,
            id(controller),
            id(pod.status),
            self._labels(metadata.labels),
            self._annotations(metadata.annotations),
            self._storage_and_tolerations(spec),
            (spec.priority, spec.priority_class_name, len(spec.resource_claims)),
            *[test(self._facts) for test in self._tests],
        )

    def _storage_and_tolerations(self, spec: PodSpec) -> int:
        """As far as facts are derived from them. A StatefulSet's pods differ in the names of their claims."""
        if (key := (id(spec.volumes), id(spec.tolerations))) not in self._by_id:
            volumes = tuple((each.name, each.local, bool(each.claim_name)) for each in spec.volumes)
            self._by_id[key] = self._numbers.setdefault((volumes, spec.tolerations), len(self._numbers))
        return self._by_id[key]


def _seen(read: set[str | None]) -> Callable[[Mapping[str, str]], Hashable]:
    """Gives the entries of a map on which a decision can depend. A key of None stands for all of them."""

    @cache
    def that_matter(*keys: str) -> tuple[str, ...]:
        return tuple(key for key in keys if None in read or key in read or bears_on_facts(key))

    return lambda entries: (keys := that_matter(*entries)) and (keys, *map(entries.__getitem__, keys))
