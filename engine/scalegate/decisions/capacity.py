"""How much of each ProvisioningRequest fits: check-capacity ones as the cluster is, and atomic ones with new nodes."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain, islice

from scalegate.decisions.run import UNKNOWABLE, Run, undecided
from scalegate.decisions.scale_up import provision_atomically
from scalegate.discovery.flags import invocations
from scalegate.facts.provisioning import request_facts
from scalegate.facts.scale_up import consumed_request
from scalegate.simulation.provisioning import CapacityCheck, missing_templates, pods_of, pods_wanted, try_request
from scalegate.simulation.scale_up.loop import Provisioned
from scalegate.snapshot.refusals import UndecidedError
from scalegate.snapshot.scheduler import Placement
from scalegate_schemas.facts.scale_up import AtomicFacts, AutoscalerFacts
from scalegate_schemas.facts.scheduling import TrialFacts
from scalegate_schemas.facts.vocabularies import CAPACITY
from scalegate_schemas.objects.autoscaling import ProvisioningRequest
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Decision, Notice
from scalegate_schemas.scale_up import ScaleUp

CHECK_CAPACITY = "check-capacity.autoscaling.x-k8s.io"
ATOMIC = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
JUDGED_CLASSES = (CHECK_CAPACITY, ATOMIC)


def judge_capacity(run: Run) -> None:
    requests = sorted(run.cluster.all(ProvisioningRequest), key=lambda request: request.age_order)
    if not requests:
        return
    # Pending pods take no room from a check-capacity request, and a booking stops no pending pod.
    with run.snapshot.fork():
        for placement in run.placed.values():
            run.snapshot.remove(placement.pod)
        outlasting = _restore_bookings(run, requests)
        for request in _open(requests, CHECK_CAPACITY):
            judge_request(run, request)
        booked = {subject: [(pod, run.snapshot.node_of(pod)) for pod in pods] for subject, pods in run.bookings.items()}
    atomic = _open(requests, ATOMIC)
    for subject, pods in booked.items():
        again = [_book_again(run, pod, node or "") for pod, node in pods]
        run.bookings[subject] = [each.pod for each in again if each]
        if atomic and (judged := run.judged["capacity"].get(subject)):  # They may get the room that it has lost.
            _show_booked_room(judged.decision, again)
    for request in outlasting if atomic and run.params["booking-outlasts-bound-pods"] else ():
        _restore_booking(run, request)
    for request in atomic:
        judge_request(run, request)
    if not run.params["enable-provisioning-requests"]:  # The autoscaler then adds and keeps no node for them.
        for pod in chain.from_iterable(run.bookings.values()):
            run.snapshot.remove(pod)
        run.bookings, run.provisioned = {}, []


def judge_request(run: Run, request: ProvisioningRequest) -> None:
    asked = _Request(run, request)
    judgement = run.judge_facts(CAPACITY, request.subject, asked.facts)
    tried = CapacityCheck([[] for _ in request.spec.pod_sets], TrialFacts(), set())
    if judgement.verdict != "undecided" and not missing_templates(run, request):
        try:
            tried = asked.trial(judgement.outputs.counting == "pod-sets")
        except UndecidedError as error:
            judgement = undecided(CAPACITY, request.subject, error.cause, str(error))
    atomic = request.spec.provisioning_class_name == ATOMIC
    asked_for_nodes = atomic and "scaleUp" in asked.facts and judgement.outputs.booked
    scale_up, provisioned = asked.scale_up if asked_for_nodes else (None, None)
    if judgement.outputs.booked:
        _book(run, request, tried)
    if provisioned and provisioned.outcome.added:
        run.provisioned.append(provisioned)
    if run.placed and not atomic:
        tried.unchecked.add(f"pending pods that may take the same room: {len(run.placed):,}")
    grown = [each for each in scale_up.groups if each.add] if scale_up else []
    all_fit = scale_up is not None and not scale_up.unhelped
    tried.unchecked.update(text for each in grown for text in each.decision.details.get("unchecked", ()))
    pod_sets = [
        {
            "template": pod_set.pod_template_ref.name,
            "fit": pod_set.count if all_fit else len(placed),
            "wanted": pod_set.count,
            **_room_of(placed),
        }
        for pod_set, placed in zip(request.spec.pod_sets, tried.placements, strict=True)
    ]
    run.record(
        judgement,
        fit=pods_wanted(request) if all_fit else tried.facts.fit,
        wanted=pods_wanted(request),
        booked=judgement.outputs.booked,
        condition=None if judgement.verdict == "undecided" else judgement.outputs.condition,
        podSets=pod_sets,
        add={each.decision.subject: each.add for each in grown} or None,
        unchecked=sorted(tried.unchecked) or None,
    )


class _Request:
    """A request's facts, and the trials that they are derived from."""

    def __init__(self, run: Run, request: ProvisioningRequest) -> None:
        self._run, self._request, among = run, request, run.ready_nodes()
        # As the autoscaler does it, since the pods that are left decide which group grows.
        in_turn = request.spec.provisioning_class_name == ATOMIC
        self.trial = cache(lambda whole_sets: try_request(run, request, among, whole_sets, in_turn))
        derivers = {
            "request": lambda request: request_facts(run, request),
            "namespace": lambda request: run.pods.namespace(request.namespace),
            "byPod": lambda _: self.trial(False).facts,
            "bySet": lambda _: self.trial(True).facts,
            "scaleUp": lambda _: self._atomic_facts(),
            "autoscaler": lambda _: AutoscalerFacts(pod_found=bool(invocations(run.cluster))),
        }
        self.facts = run.facts_of(request, derivers)

    @cached_property
    def scale_up(self) -> tuple[ScaleUp, Provisioned]:
        """For the pods that have no room on ready nodes."""
        run, tried = self._run, self.trial(False)
        every = pods_of(run, self._request)
        with run.snapshot.fork():
            for pod, node, allocation, _ in (placement for placed in tried.placements for placement in placed):
                run.snapshot.add(pod, node, allocation)
            left = [
                pod
                for pods, placed in zip(every, tried.placements, strict=True)
                for pod in islice(pods, len(placed), None)
            ]
            return provision_atomically(run, left)

    def _atomic_facts(self) -> AtomicFacts:
        if self._request.spec.provisioning_class_name != ATOMIC:
            return AtomicFacts()
        found, _ = self.scale_up
        causes = {group: text for each in found.unhelped for group, text in each.why_not.items()}
        why_not = " ".join(f"{group}: {text}" for group, text in causes.items()) or "The cluster has no node group."
        if any(each.undecided for each in found.unhelped):
            raise UndecidedError("IncompleteInput", f"its pods need new nodes. {why_not}".removesuffix("."))
        nodes = tuple(f"{each.add} to {each.decision.subject}" for each in found.groups if each.add)
        return AtomicFacts(possible=not found.unhelped, nodes=nodes, why_not=why_not if found.unhelped else "")


def _open(requests: Sequence[ProvisioningRequest], class_name: str) -> list[ProvisioningRequest]:
    of_class = (each for each in requests if each.spec.provisioning_class_name == class_name)
    return [each for each in of_class if not each.status.holds("Provisioned") and not each.status.holds("Failed")]


def _restore_bookings(run: Run, requests: Sequence[ProvisioningRequest]) -> list[ProvisioningRequest]:
    """Gives the booked requests that are left out, as all their pods are bound."""
    bound = Counter((pod.namespace, consumed_request(pod)) for pod in run.cluster.all(Pod) if pod.node)
    used_up = []
    for request in (each for each in requests if _still_booked(run, each)):
        if bound[request.namespace, request.name] < pods_wanted(request):
            _restore_booking(run, request)
        else:
            used_up.append(request)
    return used_up


def _still_booked(run: Run, request: ProvisioningRequest) -> bool:
    status, provisioned = request.status, request.status.condition("Provisioned")
    if request.spec.provisioning_class_name not in JUDGED_CLASSES or not provisioned or provisioned.status != "True":
        return False
    if any(map(status.holds, ("BookingExpired", "CapacityRevoked", "Failed"))):
        return False
    since = provisioned.last_transition_time or run.now
    return bool((run.now - since).total_seconds() <= run.params["provisioning-request-booking-time"])


def _restore_booking(run: Run, request: ProvisioningRequest) -> None:
    asked = _Request(run, request)
    asked.facts["scaleUp"] = AtomicFacts(possible=True)  # it has got its nodes
    try:
        if missing := missing_templates(run, request):
            raise UndecidedError("IncompleteInput", f"its PodTemplate {missing[0]} is not in the input")
        outputs = run.library.policies[CAPACITY.name].decide(asked.facts).outputs
        _book(run, request, asked.trial(outputs["counting"] == "pod-sets"))
    except UNKNOWABLE as error:
        message = f"It has booked room that is not counted, as {error}."
        run.warnings.append(Notice(code="booking-not-counted", subject=request.subject, message=message))


def _book(run: Run, request: ProvisioningRequest, trial: CapacityCheck) -> None:
    placements = [placement for placed in trial.placements for placement in placed]
    for pod, node, allocation, _ in placements:
        run.snapshot.add(pod, node, allocation)
    run.bookings[request.subject] = [placement.pod for placement in placements]


def _book_again(run: Run, pod: Pod, node: str) -> Placement | None:
    """Around the pending pods: on the same node if it still has room."""
    with suppress(UndecidedError):
        same = run.snapshot.table.named([node])
        return run.scheduler.place(pod, same) or run.scheduler.place(pod, run.ready_nodes())
    return None


def _show_booked_room(decision: Decision, placements: Sequence[Placement | None]) -> None:
    in_order = iter(placements)
    for pod_set in decision.details["podSets"]:
        pod_set |= _room_of(list(filter(None, islice(in_order, sum(pod_set["nodes"].values())))))


def _room_of(placed: Sequence[Placement]) -> dict[str, object]:
    devices = [device for each in placed for device in each.devices]
    return {"nodes": dict(Counter(each.node for each in placed)), "devices": devices}
