"""When each job starts: now, by preemption, on new nodes, once others end, or never."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from scalegate.decisions.capacity import CHECK_CAPACITY
from scalegate.decisions.run import Run
from scalegate.decisions.scale_up import predict_scale_up
from scalegate.simulation.preemption import Preemption
from scalegate.snapshot.refusals import UndecidedError
from scalegate.verbs.fit.displacing import place_by_preemption, place_once_others_end
from scalegate.verbs.fit.jobs import Job, Part
from scalegate.wording import counted
from scalegate_schemas.answers.fit import JobStart, Start
from scalegate_schemas.objects.autoscaling import ProvisioningRequest
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.scale_up import ScaleUp


def find_starts(run: Run, jobs: Sequence[Job]) -> tuple[list[JobStart], ScaleUp | None]:
    """Of jobs that were placed as far as they fit. All share one prediction of new nodes."""
    with run.snapshot.fork():
        preemption = Preemption(run)
        known = {job: _without_new_nodes(run, job, preemption) for job in jobs}
        growing = [job for job, start in known.items() if (not start or start.start == "now") and _gets_nodes(job)]
        waiting = [pod for job in growing for part in job.parts for pod in part.unplaced]
        scale_up = predict_scale_up(run, waiting) if waiting else None
        after = _AfterScaleUp(run, scale_up or ScaleUp(), jobs)
        return [start or after.start_of(job) for job, start in known.items()], scale_up


def _without_new_nodes(run: Run, job: Job, preemption: Preemption) -> JobStart | None:
    placed = {part: len(part.placed) for part in job.parts}
    undecided = [part.undecided for part in job.parts if part.undecided]
    if not job.starts_with({part: len(part.pods) for part in job.parts}) and job.obstacles:
        return _start(job, "later" if all(each.temporary for each in job.obstacles) else "never")
    if job.missing:
        return _start(job, "unknown", causes=[f"the {each} is not in the input" for each in job.missing])
    if job.starts_with(placed):
        return _start(job, "now", sum(placed.values()))
    if gates := sorted({gate.name for part in job.parts for gate in part.replicas.template.spec.scheduling_gates}):
        return _start(job, "later", causes=[f"its pods have the scheduling gate {gate}" for gate in gates])
    if undecided:
        return _start(job, "unknown", causes=undecided)
    if isinstance(job.parts[0].replicas.source, ProvisioningRequest):
        return None
    # The scheduler preempts at once, before any autoscaler has added a node.
    victims: list[Pod] = []
    with run.snapshot.fork() as attempt:
        size = _size_with(job, lambda pods: place_by_preemption(run, preemption, pods, victims), set())
        if size and victims:
            attempt.keep()
            start = _start(job, "by-preemption", size)
            start.victims = sorted(pod.subject for pod in victims)
            return start
    return None


class _AfterScaleUp:
    def __init__(self, run: Run, scale_up: ScaleUp, jobs: Sequence[Job]) -> None:
        self._run, self._knows_groups = run, bool(scale_up.groups)
        self._on_new_nodes = {name for growth in scale_up.groups for name in growth.pods}
        self._helped = self._on_new_nodes.union(scale_up.need_no_node)
        self._undecided = {name for each in scale_up.unhelped if each.undecided for name in each.pods}
        self._own = {pod.subject for job in jobs for part in job.parts for pod in part.pods}

    def start_of(self, job: Job) -> JobStart:
        counts = {p: len(p.placed) + sum(pod.subject in self._helped for pod in p.unplaced) for p in job.parts}
        if job.starts_with(counts):
            return _start(job, "after-scale-up", sum(counts.values()))
        if any(pod.subject in self._undecided for part in job.parts for pod in part.unplaced):
            return _start(
                job, "unknown", causes=["it doesn't fit now, and the input doesn't say if new nodes would help"]
            )
        nodes = "the ready nodes and those that the known groups can add" if _gets_nodes(job) else "the ready nodes"
        room = f"{nodes} can take {sum(counts.values()):,} of the {job.minimum:,} pods that it needs"
        if job.minimum == 1:
            room = "it fits no ready node" + (", and no node that a known group can add" if _gets_nodes(job) else "")
        elif sum(counts.values()) >= job.minimum:
            room = f"{nodes} can't take all of the pods that it needs"
        running = _meanwhile(job)
        meanwhile = [f"it is no gang, so it runs with {counted(running, 'pod')} meanwhile"] if running else []
        with self._run.snapshot.fork():
            later = _size_with(job, lambda pods: place_once_others_end(self._run, pods, self._own), self._on_new_nodes)
        if not later and _gets_nodes(job) and not self._knows_groups:
            return _start(job, "unknown", causes=["it needs more than the ready nodes, and no node group is known"])
        causes = [f"{room}, until other pods end" if later else room, *meanwhile]
        return _start(job, "later" if later else "never", causes=causes)


def _size_with(job: Job, place: Callable[[Sequence[Pod]], int], elsewhere: set[str]) -> int:
    """With how many pods the job then starts, or 0. The pods `elsewhere` need no ready node."""

    def take(part: Part, pods: Sequence[Pod]) -> int:
        left = [pod for pod in pods if pod.subject not in elsewhere]
        return len(pods) - len(left) + (place(left) if left else 0)

    with suppress(UndecidedError):
        counts = job.fill(take)
        return sum(counts.values()) if job.starts_with(counts) else 0
    return 0


def _meanwhile(job: Job) -> int:
    return len(job.parts[0].placed) if len(job.parts) == 1 and not job.gang else 0


def _gets_nodes(job: Job) -> bool:
    source = job.parts[0].replicas.source
    return not (isinstance(source, ProvisioningRequest) and source.spec.provisioning_class_name == CHECK_CAPACITY)


def _start(job: Job, start: Start, size: int = 0, causes: Sequence[str] = ()) -> JobStart:
    return JobStart(
        subject=job.subject,
        start=start,
        wanted=sum(part.wanted for part in job.parts),
        minimum=job.minimum,
        size=size,
        meanwhile=0 if size else _meanwhile(job),
        gang=job.gang,
        causes=list(dict.fromkeys([*(each.text for each in job.obstacles), *causes])),
        suspended=job.suspended,
        queue=job.queue,
        workloads=list(dict.fromkeys(part.replicas.source.subject for part in job.parts)),
    )
