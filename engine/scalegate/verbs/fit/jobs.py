"""Which new pods start together, and with how few of them a job can run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from scalegate.simulation.applying import Replicas
from scalegate.simulation.quotas import Obstacle
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.scheduler import Placement
from scalegate_schemas.answers.fit import QueueUse
from scalegate_schemas.objects.meta import subject
from scalegate_schemas.objects.pod_groups import PodGroup
from scalegate_schemas.objects.pods import Pod, Template
from scalegate_schemas.objects.workloads import CustomPart, Workload
from scalegate_schemas.report import Decision

_GROUP_LABELS = ("scheduling.x-k8s.io/pod-group", "kueue.x-k8s.io/pod-group-name")
_GROUP_ANNOTATIONS = ("scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name")


@dataclass(eq=False)
class Part:
    """The pods of one template."""

    replicas: Replicas
    minimum: int
    """The fewest with which the job runs."""
    maximum: int | None = None
    step: int = 1
    pods: list[Pod] = field(default_factory=list)
    """Those that the API server, Kueue and the policies let through."""
    placed: list[Placement] = field(default_factory=list)
    decision: Decision | None = None
    undecided: str | None = None

    @property
    def wanted(self) -> int:
        return len(self.replicas.pods)

    @property
    def unplaced(self) -> list[Pod]:
        return self.pods[len(self.placed) :]


@dataclass(eq=False)
class Job:
    """One object of the manifests, or all of those whose pods are in one PodGroup."""

    subject: str
    parts: list[Part]
    gang: bool = False
    """None of its pods is of use until it can start."""
    gang_size: int = 0
    """The fewest pods of all parts together."""
    obstacles: list[Obstacle] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """Objects that the answer depends on, and that the input lacks."""
    queue: QueueUse | None = None
    suspended: bool = False
    """It gets no pods until somebody resumes it."""

    @property
    def minimum(self) -> int:
        return max(self.gang_size, sum(part.minimum for part in self.parts))

    def starts_with(self, counts: Mapping[Part, int]) -> bool:
        return sum(counts.values()) >= self.gang_size and all(counts[part] >= part.minimum for part in self.parts)

    def fill(self, take: Callable[[Part, Sequence[Pod]], int]) -> dict[Part, int]:
        """Offer `take` the pods that are not placed: every part's minimum, then the rest. Returns the new counts."""
        counts = {part: len(part.placed) for part in self.parts}
        # The largest go first, so that a small pod doesn't take the only room that a large one has.
        open_parts = sorted(self.parts, key=_size, reverse=True)
        for only_minimum in (True, False):
            for part in list(open_parts):
                pods = part.pods[counts[part] : part.minimum if only_minimum else None]
                taken = take(part, pods) if pods else 0
                counts[part] += taken
                if taken < len(pods):
                    open_parts.remove(part)
        return counts

    def note_unchecked(self, texts: Iterable[str]) -> None:
        self.parts[0].replicas.unchecked.update(texts)


def jobs_of(every: Iterable[Replicas], cluster: Cluster) -> list[Job]:
    """The highest priority first, and otherwise in the order given."""
    by_whole: dict[str, list[Replicas]] = defaultdict(list)
    for each in every:
        by_whole[each.whole].append(each)
    by_group: dict[tuple[str, str, str], list[Replicas]] = defaultdict(list)
    for whole, parts in by_whole.items():
        groups = {_group_of(each.template) for each in parts}
        group = groups.pop() if len(groups) == 1 else ""
        by_group[parts[0].source.namespace, group, "" if group else whole] += parts
    bound = cluster.all(Pod) if any(group for _, group, _ in by_group) else ()
    members = Counter((pod.namespace, _group_of(pod)) for pod in bound if pod.node and not pod.finished)
    jobs = [_job(parts, group, members[namespace, group], cluster) for (namespace, group, _), parts in by_group.items()]
    return sorted(jobs, key=lambda job: -max(part.replicas.template.spec.priority or 0 for part in job.parts))


def _job(every: list[Replicas], group_name: str, running: int, cluster: Cluster) -> Job:
    job, first = Job(every[0].whole, []), every[0]
    if group_name:
        if len({each.whole for each in every}) > 1:
            job.subject = subject("PodGroup", first.source.namespace, group_name)
        _join_group(job, first, group_name, running, cluster)
    for each in every:
        custom = (each.source.custom if isinstance(each.source, Workload) else None) or CustomPart(controller_kind="")
        job.gang, job.gang_size = job.gang or custom.gang, job.gang_size or custom.gang_size or 0
        job.missing += [custom.missing] if custom.missing and custom.missing not in job.missing else []
        job.suspended |= isinstance(each.source, Workload) and each.source.spec.suspend
        each.unchecked.update(custom.unchecked)
        stated = 0 if job.gang_size and not (custom.gang and custom.gang_size is None) else len(each.pods)
        minimum = stated if custom.min_replicas is None else min(custom.min_replicas, len(each.pods))
        job.parts.append(Part(each, minimum, custom.max_replicas, custom.step, list(each.pods)))
    if not group_name and 0 < job.gang_size < sum(part.minimum for part in job.parts):
        for part in job.parts:  # Volcano then ignores the minimums of its tasks.
            part.minimum = 0
    if job.gang_size > (total := sum(part.wanted for part in job.parts)):
        job.obstacles.append(Obstacle(f"{job.gang_size:,} pods must start together, and it has only {total:,}"))
    return job


def _join_group(job: Job, first: Replicas, name: str, running: int, cluster: Cluster) -> None:
    namespace = first.source.namespace
    if group := cluster.get(PodGroup, name, namespace):
        job.gang, job.gang_size = group.minimum > 0, max(group.minimum - running, 0)
        if group.spec.scheduling_constraints is not None or group.spec.resource_claims:
            first.unchecked.add(f"the topology constraints and shared claims of the PodGroup {name}")
    elif first.template.spec.scheduling_group:
        job.missing.append(f"PodGroup {name}")
    else:
        job.gang = True
        first.unchecked.add(f"the minimum of the group {name}, which is taken to be all of its pods")


def _group_of(pod: Template | Pod) -> str:
    labels, annotations, native = pod.metadata.labels, pod.metadata.annotations, pod.spec.scheduling_group
    names = (
        native.pod_group_name if native else None,
        *map(labels.get, _GROUP_LABELS),
        *map(annotations.get, _GROUP_ANNOTATIONS),
    )
    return next(filter(None, names), "")


def _size(part: Part) -> tuple[int, int, int]:
    spec = part.replicas.template.spec
    devices = len(spec.resource_claims) + sum(amount for name, amount in spec.requests.items() if "/" in name)
    return devices, spec.requests.get("cpu", 0), spec.requests.get("memory", 0)
