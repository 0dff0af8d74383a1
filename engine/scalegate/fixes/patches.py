"""Where a change must be made: the object that owns the field, who manages that object, and the kubectl line."""

import json
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from scalegate.decisions.run import Run
from scalegate.fixes.managers import managers_of
from scalegate.simulation.edits import Patcher, merged, part_of, target_of
from scalegate.simulation.kinds import kinds_of
from scalegate.simulation.kinds.trees import nested
from scalegate_schemas.changes import Change, Patch
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.kinds import find_kind
from scalegate_schemas.objects.meta import Json
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod

if TYPE_CHECKING:  # It brings in numpy, which the gate doesn't need.
    from scalegate.decisions.scale_down import Candidate

_WITH_TEMPLATE = ("Deployment", "StatefulSet", "DaemonSet", "Rollout", "CronJob", "ReplicaSet", "ReplicationController")

Identity = tuple[str, str, str, str]


class Site(NamedTuple):
    """Where a rule has decided."""

    patcher: Patcher
    run: Run
    item: Pod | Node
    pod: Pod | None
    """The item, or for a node the pod that has nowhere to go."""
    candidate: "Candidate | None" = None


def identity(change: Change) -> Identity:
    return change.kind, change.subject, change.key, change.value


def joined(changes: Iterable[Change]) -> list[Change]:
    """One cause is one change, however many pods led to it."""
    alike: dict[Identity, list[Change]] = {}
    for change in changes:
        alike.setdefault(identity(change), []).append(change)
    return [
        copied(
            group[0],
            cautions=list(dict.fromkeys(caution for each in group for caution in each.cautions)),
            patches=list({(p.target.subject, p.command): p for each in group for p in each.patches}.values()),
        )
        for _, group in sorted(alike.items())
    ]


def patch_for(patcher: Patcher, subject: str, body: Json | None, pod: Pod | None = None, group: str = "") -> Patch:
    """None deletes the object. The marks of `pod` stand in for those of an owner that is not in the input."""
    target = target_of(subject)
    target.group = group or target.group
    controllers = patcher.cluster.controllers_of(pod) if pod else ()
    marked = controllers[-1] if controllers else patcher.find(subject) or pod
    resource = ".".join(filter(None, (target.kind.lower(), target.group)))
    words = ["kubectl", "delete" if body is None else "patch", f"{resource}/{target.name}"]
    words += [f"--namespace={target.namespace}"] if target.namespace else []
    words += [] if body is None else ["--type=merge", "--patch", json.dumps(body, separators=(",", ":"))]
    managers = list(managers_of(marked.metadata)) if marked else []
    return Patch(target=target, patch=body or {}, delete=body is None, managed_by=managers, command=shlex.join(words))


def template_owner(patcher: Patcher, pod: Pod) -> str | None:
    """The topmost owner with a pod template that can be changed. A Job's can't."""
    controller = pod.metadata.controller
    if not controller or not find_kind(controller.api_version, controller.kind):
        return None
    owners = [each for each in patcher.cluster.owners_of(pod) if each.partition("/")[0] in _WITH_TEMPLATE]
    # A Rollout may have no template, and use that of a Deployment.
    return next((each for each in reversed(owners) if not (found := patcher.find(each)) or found.spec.template), None)


def template_of(patcher: Patcher, pod: Pod) -> Json:
    """As JSON. Empty if the input doesn't have it."""
    owner = template_owner(patcher, pod) or next((each.subject for each in patcher.cluster.controllers_of(pod)), "")
    spec = patcher.json(owner).get("spec") or {}
    template: Json = (part_of(spec, "jobTemplate", "spec") or spec).get("template") or {}
    return template


def pod_patches(patcher: Patcher, pod: Pod, body: Json, in_template: bool = True) -> list[Patch]:
    """For the template, and for the pod too if no rollout replaces it. Little of a running pod's spec can change."""
    controllers = patcher.cluster.controllers_of(pod)
    if controllers and body.keys() == {"metadata"} and (path := controllers[-1].overriding_path(body["metadata"])):
        over = patch_for(patcher, controllers[-1].subject, nested(path, body["metadata"]), pod)
        return [over, patch_for(patcher, pod.subject, body, pod)]
    owner = template_owner(patcher, pod) if in_template else None
    if owner and merged(template := template_of(patcher, pod), body) == template:
        owner = None  # It has the change already and waits for a rollout, so patching it again does nothing.
    whole: Json = {"spec": {"template": body}}
    whole = {"spec": {"jobTemplate": whole}} if owner and owner.startswith("CronJob/") else whole
    patches = [patch_for(patcher, owner, whole, pod)] if owner else []
    if owner and patcher.rolls_out(owner):
        return patches
    return [] if "spec" in body else [*patches, patch_for(patcher, pod.subject, body, pod)]


def spec_change(site: Site, spec: Json, key: str, value: str, text: str) -> list[Change]:
    """A patch to the spec of the site's pod, if it has a template. `{pods}` in `text` stands for its workload."""
    if not site.pod or not (patches := pod_patches(site.patcher, site.pod, {"spec": spec})):
        return []
    subject, pods = pods_in_words(site.patcher, site.pod)
    text = text.replace("{pods}", pods)
    return [Change(kind="patch", subject=subject, key=key, value=value, text=text, patches=patches)]


def operator_of(site: Site, pod: Pod, metadata: Json) -> tuple[str, list[Patch], list[str]] | None:
    """For a declared kind: its object, a patch if its pods' metadata has one place, and the kind's warning."""
    owner = (pod, *site.patcher.cluster.controllers_of(pod))[-1].metadata.controller
    if not owner or not (kind := kinds_of(site.run.library).find(owner.api_version, owner.kind)):
        return None
    subject, patches = f"{owner.kind}/{pod.namespace}/{owner.name}", []
    parts = [] if isinstance(kind.pods, str) else kind.pods
    places = {(each.each, each.pod_metadata or (each.template and f"{each.template}.metadata")) for each in parts}
    for start, rest in places if len(places) == 1 else ():
        steps = list(filter(None, f"{start}.{rest}".split(".")))
        if rest and all(step.isalnum() for step in steps):
            body = nested(steps, metadata)
            patches = [copied(patch_for(site.patcher, subject, body, group=owner.group), managed_by=[])]
    return subject, patches, list(filter(None, [kind.eviction_risk]))


def pods_in_words(patcher: Patcher, pod: Pod) -> tuple[str, str]:
    """The subject of a change to such pods, and words for them. Operators often make one object for each pod."""
    cluster, controller = patcher.cluster, pod.metadata.controller
    if not controller or controller.kind == "Node":
        return pod.subject, pod.subject
    owner = cluster.owners_of(pod)[-1]
    if not find_kind(controller.api_version, controller.kind) and len(patcher.pods_of(owner)) == 1:
        return f"{controller.kind}/{pod.namespace}/*", f"the pod of each {controller.kind} in {pod.namespace}"
    return owner, f"the pods of {owner}"
