"""What is asked about all of a cluster's pods together. It is found in one pass, as each pass over them is slow."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from scalegate_schemas.objects.pods import Pod


class PodSummary:
    """`unbound` and `with_claims` keep the order of the pods."""

    def __init__(self, pods: Iterable[Pod]) -> None:
        self.unbound: list[Pod] = []
        self.with_claims: list[Pod] = []
        """Those that name a ResourceClaim, or have one for an extended resource."""
        self.by_priority: dict[int | None, list[Pod]] = defaultdict(list)
        self.has_volume_claims = False
        self._by_program: dict[tuple[str, tuple[str, ...]], list[Pod]] = defaultdict(list)
        by_spec: dict[int, list[Pod]] = defaultdict(list)
        owned: dict[int, Pod] = {}
        for pod in pods:
            by_spec[id(spec := pod.shared_spec)].append(pod)
            if pod.node:
                owned[id(pod.metadata.owner_references)] = pod
            else:
                self.unbound.append(pod)
            if spec.resource_claims or pod.status.extended_resource_claim_status:
                self.with_claims.append(pod)
        self.controller_kinds = {each.kind if (each := pod.metadata.controller) else None for pod in owned.values()}
        """Of the bound pods. None stands for those with no controller."""
        for replicas in by_spec.values():
            spec = replicas[0].shared_spec
            self.by_priority[spec.priority] += replicas
            self.has_volume_claims |= any(volume.claim_name for volume in spec.volumes)
            for container in spec.containers:
                self._by_program[container.image, container.command] += replicas

    def running(self, is_wanted: Callable[[str, tuple[str, ...]], object]) -> list[Pod]:
        """The pods that have a container with such an image and command."""
        found = (pod for program, pods in self._by_program.items() if is_wanted(*program) for pod in pods)
        return list({id(pod): pod for pod in found}.values())
