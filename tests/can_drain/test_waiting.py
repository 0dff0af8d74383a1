"""The queue of waiting pods gives what trying each of them in turn would."""

from hypothesis import given
from hypothesis import strategies as st

from scalegate.simulation.replicas import Replica, ordinal
from scalegate.simulation.waiting import WaitingPods
from scalegate_schemas.objects.pods import Pod
from tests.builders import pod
from tests.can_drain.scenes import TOLERATES_ALL

SIZES = st.tuples(st.integers(0, 2), st.integers(1, 4), st.integers(0, 2), st.booleans(), st.booleans())


@given(st.lists(SIZES, max_size=12), st.integers(0, 9), st.integers(0, 9), st.integers(0, 3))
def test_it_gives_each_pod_that_still_has_room_in_the_schedulers_order(sizes, open_cpu, cordoned_cpu, gpus):
    waiting, replicas = WaitingPods(), []
    for at, (priority, cpu, wanted, tolerant, gone) in enumerate(sizes):
        spec = {"requests": {"gpu": wanted}, "priority": priority, "tolerations": TOLERATES_ALL * tolerant}
        made = Pod.model_validate(pod(f"p-{20 - at}", cpu=str(cpu), **spec))
        waiting.add(replica := Replica(made, made, f"app-{at % 3}", (), None, False))
        waiting.remove(replica) if gone else replicas.append(replica)

    def placed(queue):
        free, names = {"cpu": 1000 * open_cpu, "gpu": gpus, "pods": 110}, []

        def most_free(resource, cordoned_too):
            return free[resource] + 1000 * cordoned_cpu * (cordoned_too and resource == "cpu")

        for each in queue(most_free):
            names.append(each.pod.name)
            waiting.remove(each)
            for resource, amount in each.pod.requests.items():
                free[resource] = max(free[resource] - amount, 0)
        return names

    def one_by_one(most_free):
        for each in sorted(replicas, key=lambda each: (-each.pod.priority, ordinal(each.pod))):
            if all(n <= most_free(it, each.pod.spec.tolerates_cordon) for it, n in each.pod.requests.items()):
                yield each

    assert placed(lambda most_free: waiting.queue(None, None, most_free)) == placed(one_by_one)


def test_pods_that_were_passed_over_as_equal_are_left_out_together_in_a_later_queue():
    waiting = WaitingPods()
    for name in ("big-0", "big-1", "small-2", "big-3", "big-4"):
        made = Pod.model_validate(pod(name))
        waiting.add(Replica(made, made, "app", (), None, False))

    def offered(refuse_big):
        names = []
        for each in waiting.queue(None, None, None):
            if refuse_big and names and each.pod.name.startswith("big"):
                waiting.pass_over(each, "big")
            names.append(each.pod.name[-1])
        return "".join(names)

    assert [offered(True), offered(True), offered(False)] == ["01234", "012", "01234"]
