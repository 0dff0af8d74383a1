"""How much of each check-capacity ProvisioningRequest fits."""

from collections import Counter
from functools import cache

from scalegate.decisions.run import Run, undecided
from scalegate.facts.provisioning import Trial, missing_templates, pods_wanted, request_facts, try_request
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.facts.scheduling import TrialFacts
from scalegate_schemas.objects.autoscaling import ProvisioningRequest
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Notice

CHECK_CAPACITY = "check-capacity.autoscaling.x-k8s.io"
_BOOKING_CLASSES = (CHECK_CAPACITY, "best-effort-atomic-scale-up.autoscaling.x-k8s.io")
_CONSUMES = "autoscaling.x-k8s.io/consume-provisioning-request"


def judge_capacity(run: Run) -> None:
    requests = sorted(run.cluster.all(ProvisioningRequest), key=lambda request: request.age_order)
    if not requests:
        return
    bound = Counter(
        (pod.namespace, pod.metadata.annotations.get(_CONSUMES)) for pod in run.cluster.all(Pod) if pod.node
    )
    for request in requests:
        if _still_booked(run, request) and bound[request.namespace, request.name] < pods_wanted(request):
            _restore_booking(run, request)
    for request in requests:
        decided = request.status.holds("Provisioned") or request.status.holds("Failed")
        if request.spec.provisioning_class_name == CHECK_CAPACITY and not decided:
            judge_request(run, request)


def judge_request(run: Run, request: ProvisioningRequest) -> None:
    among = run.ready_nodes()

    @cache
    def trial(whole_sets: bool) -> Trial:
        return try_request(run.world, request, among, whole_sets)

    derivers = {
        "request": lambda request: request_facts(run.world, request),
        "namespace": lambda request: run.pods.namespace(request.namespace),
        "byPod": lambda _: trial(False).facts,
        "bySet": lambda _: trial(True).facts,
    }
    judgement = run.judge("capacity", request, derivers)
    tried = Trial([[] for _ in request.spec.pod_sets], TrialFacts(), set())
    if judgement.decision.verdict != "undecided" and not missing_templates(run.world, request):
        try:
            tried = trial(judgement.outputs["counting"] == "pod-sets")
        except UndecidedError as error:
            judgement = undecided(run.library.policies["capacity"], request.subject, error.cause, str(error))
    if judgement.outputs["booked"]:
        _book(run, request, tried)
    pod_sets = [
        {
            "template": pod_set.pod_template_ref.name,
            "fit": len(placed),
            "wanted": pod_set.count,
            "nodes": dict(Counter(each.node for each in placed)),
            "devices": [device for each in placed for device in each.devices],
        }
        for pod_set, placed in zip(request.spec.pod_sets, tried.placements, strict=True)
    ]
    run.record(
        judgement,
        fit=tried.facts.fit,
        wanted=pods_wanted(request),
        booked=judgement.outputs["booked"],
        condition=None if judgement.decision.verdict == "undecided" else judgement.outputs["condition"],
        podSets=pod_sets,
        unchecked=sorted(tried.unchecked) or None,
    )


def _still_booked(run: Run, request: ProvisioningRequest) -> bool:
    status, provisioned = request.status, request.status.condition("Provisioned")
    if request.spec.provisioning_class_name not in _BOOKING_CLASSES or not provisioned or provisioned.status != "True":
        return False
    if any(map(status.holds, ("BookingExpired", "CapacityRevoked", "Failed"))):
        return False
    since = provisioned.last_transition_time or run.now
    return bool((run.now - since).total_seconds() <= run.world.params["provisioning-request-booking-time"])


def _restore_booking(run: Run, request: ProvisioningRequest) -> None:
    whole_sets = request.spec.parameters.get("partialCapacityCheck") == "bookPartial"
    try:
        if missing := missing_templates(run.world, request):
            raise UndecidedError("IncompleteInput", f"its PodTemplate {missing[0]} is not in the input")
        _book(run, request, try_request(run.world, request, run.ready_nodes(), whole_sets))
    except UndecidedError as error:
        message = f"It holds booked room that is not counted, as {error}."
        run.warnings.append(Notice(code="booking-not-counted", subject=request.subject, message=message))


def _book(run: Run, request: ProvisioningRequest, trial: Trial) -> None:
    placements = [placement for placed in trial.placements for placement in placed]
    for pod, node, allocation, _ in placements:
        run.world.snapshot.add(pod, node, allocation)
    run.bookings[request.subject] = [placement.pod for placement in placements]
