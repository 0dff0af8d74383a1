"""Which of a job's pods get as far as the scheduler: past Kueue, LimitRanges and ResourceQuotas."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from scalegate.simulation.admitted import not_admitted, refusals
from scalegate.simulation.kueue.admission import QUEUE_LABEL, Assignment, Queue, Queues, with_flavors
from scalegate.simulation.quotas import Obstacle, Quotas
from scalegate.snapshot.cluster import Cluster
from scalegate.verbs.fit.jobs import Job
from scalegate_schemas.answers.fit import QueueUse
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.kueue import LocalQueue, ResourceFlavor
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Workload

_FEWEST_PODS = "kueue.x-k8s.io/job-min-parallelism"
_POD_BY_POD = ("Deployment", "ReplicaSet")


class QuotaAdmission:
    """Each job uses quota that later jobs then lack."""

    def __init__(self, cluster: Cluster, replaced: Iterable[Pod]) -> None:
        self._cluster, self.quotas = cluster, Quotas(cluster, replaced)

    def admit(self, job: Job) -> None:
        """Cuts each part's `pods` down to those that are let in, and adds what stops the others to `obstacles`."""
        for part in (part for part in job.parts if part.pods):
            causes = [
                *map(Obstacle, refusals(part.replicas.template, self._cluster)),
                self.quotas.refusal(part.pods[0]),
            ]
            if refused := list(filter(None, causes)):
                job.obstacles += refused
                part.pods = []
                part.replicas.unchecked.difference_update(not_admitted(part.replicas.template, self._cluster))
        if name := self._queue_name(job):
            job.suspended = False  # Kueue resumes what it admits.
            self._through_kueue(job, name)
        self._through_quotas(job)

    @cached_property
    def _queues(self) -> Queues:
        return Queues(self._cluster)

    def _queue_name(self, job: Job) -> str | None:
        replicas = job.parts[0].replicas
        source = replicas.source
        name = source.metadata.labels.get(QUEUE_LABEL) or replicas.template.metadata.labels.get(QUEUE_LABEL)
        if name or not self._cluster.get(LocalQueue, "default", source.namespace):
            return name
        if source.kind == "Job" or job.gang:
            return "default"
        job.note_unchecked(["the LocalQueue default, which applies if Kueue is set to manage this kind"])
        return None

    def _through_kueue(self, job: Job, name: str) -> None:
        queue = self._queues.find(name, job.parts[0].replicas.source.namespace)
        if isinstance(queue, str):
            job.note_unchecked([f"Kueue's quota, as the {queue} is not in the input"])
            return
        if isinstance(queue, Obstacle):
            job.obstacles.append(queue)
            for part in job.parts:
                part.pods = []
            return
        queue.release(pod for part in job.parts for pod in part.replicas.running)
        one_by_one = job.parts[0].replicas.source.kind in _POD_BY_POD and len(job.parts) == 1
        admitted = _admit_each_pod(job, queue) if one_by_one else _admit_whole(job, queue)
        flavors = {flavor.name: flavor for each in admitted for chosen in each.flavors for flavor in chosen}
        job.queue = QueueUse(
            cluster_queue=queue.queue.name,
            flavors=list(flavors),
            cohort=queue.account.parent.name if queue.account.parent else None,
            borrows=queue.borrowed(sum((each.usage for each in admitted), Counter())),
        )
        job.note_unchecked(queue.unchecked(flavors.values(), bool(admitted)))
        if any(part.replicas.template.spec.resource_claims for part in job.parts):
            job.note_unchecked(["Kueue's quota for the devices that it claims"])

    def _through_quotas(self, job: Job) -> None:
        parts = [part for part in job.parts if part.pods]
        least = {part: min(part.minimum, len(part.pods)) for part in parts}
        if job.gang_size and len(parts) == 1:
            least[parts[0]] = min(job.minimum, len(parts[0].pods))
        shortages = self.quotas.shortages((part.pods[0], count) for part, count in least.items())
        shortages = shortages or self.quotas.shortages((part.pods[0], len(part.pods)) for part in parts)
        job.obstacles += shortages
        counts = job.fill(lambda _, pods: self.quotas.take(pods[0], len(pods)))
        for part in parts:
            source, pod = part.replicas.source, part.pods[0]
            creates_volumes = any(volume.source == "ephemeral" for volume in pod.spec.volumes) or (
                isinstance(source, Workload) and bool(source.spec.volume_claim_templates)
            )
            part.replicas.unchecked.update(self.quotas.unchecked(pod, creates_volumes))
            part.pods = part.pods[: counts[part]]


def _admit_whole(job: Job, queue: Queue) -> list[Assignment]:
    """A Job that states its least parallelism gets the most that the quota allows."""
    counts, first = {part: len(part.pods) for part in job.parts}, job.parts[0]

    def assign(count: int) -> Assignment:
        return queue.assign([(part.replicas.template.spec, n) for part, n in (counts | {first: count}).items()])

    fewest = first.replicas.source.metadata.annotations.get(_FEWEST_PODS, "")
    if first.pods and first.replicas.source.kind == "Job" and fewest.isdecimal() and len(fewest) < 10:
        first.minimum = min(max(int(fewest), 1), first.minimum)
        sizes = range(first.minimum, counts[first] + 1)
        counts[first] = sizes[max(bisect_left(sizes, True, key=lambda n: bool(assign(n).obstacles)) - 1, 0)]
        if counts[first] < len(first.pods) and not assign(counts[first]).obstacles:
            job.obstacles += assign(len(first.pods)).obstacles
    assignment = assign(counts[first])
    job.obstacles += assignment.obstacles
    for part, flavors in zip(job.parts, assignment.flavors, strict=True):
        part.pods = [] if assignment.obstacles else _with_flavors(part.pods[: counts[part]], flavors)
    if assignment.obstacles:
        return []
    queue.reserve(assignment)
    return [assignment]


def _admit_each_pod(job: Job, queue: Queue) -> list[Assignment]:
    """To Kueue each pod of a Deployment is a workload. Those that get the same flavors are taken in one step."""
    part, admitted = job.parts[0], []
    spec, waiting, part.pods = part.replicas.template.spec, part.pods, []
    while waiting:
        one = queue.assign([(spec, 1)])
        if one.obstacles:
            job.obstacles += one.obstacles
            break
        count = bisect_left(
            range(1, len(waiting) + 1),
            True,
            key=lambda n, one=one: queue.assign([(spec, n)]).flavors != one.flavors,  # type: ignore[misc]
        )
        admitted.append(queue.assign([(spec, count)]))
        queue.reserve(admitted[-1])
        part.pods += _with_flavors(waiting[:count], one.flavors[0])
        waiting = waiting[count:]
    return admitted


def _with_flavors(pods: list[Pod], flavors: list[ResourceFlavor]) -> list[Pod]:
    specs = {key: with_flavors(spec, flavors) for key, spec in {id(pod.spec): pod.spec for pod in pods}.items()}
    return [copied(pod, spec=specs[id(pod.spec)]) for pod in pods]
