"""From a remedy that a rule declares to the changes that it means for one pod or node."""

import json
from collections.abc import Callable, Iterator

from scalegate.fixes import budget_remedies, karpenter_remedies, placement_remedies
from scalegate.fixes.further_pod import cautions_for
from scalegate.fixes.patches import (
    Site,
    operator_of,
    patch_for,
    pod_patches,
    pods_in_words,
    template_of,
)
from scalegate.rules.remedies import Offer
from scalegate.simulation.edits import GROUP, PARAMS, part_of
from scalegate.simulation.karpenter import POOL
from scalegate_schemas.changes import Change, ChangeKind, Patch, Target
from scalegate_schemas.copying import copied


def changes_for(offer: Offer, site: Site) -> list[list[Change]]:
    """The alternatives, each with the changes that it needs. A param's values come the mildest first."""
    found = []
    for first, *others in filter(None, _ACTIONS[offer.action](offer, site)):
        cautions = [*offer.cautions, *first.cautions, *cautions_for(site, first)]
        found.append([copied(first, risk=offer.risk, cautions=cautions, text=offer.text or first.text), *others])
    return found


def _annotate(offer: Offer, site: Site) -> Iterator[list[Change]]:
    yield [change for key, value in offer.operand.items() if (change := _annotation(site, key, value))]


def _annotation(site: Site, key: str, given: str | tuple[str, ...] | None) -> Change | None:
    patcher, pod, subject = site.patcher, site.pod, site.item.subject
    old = site.item.metadata.annotations.get(key)
    names = given if isinstance(given, tuple) else ()
    value = ",".join(dict.fromkeys(filter(None, [*(old or "").split(","), *names]))) if names else given
    if value == old or isinstance(value, tuple):
        return None
    body, words, where = {"metadata": {"annotations": {key: value}}}, subject, ""
    cautions: list[str] = []
    if site.item is pod:
        (subject, words), template = pods_in_words(patcher, pod), template_of(patcher, pod)
        # What the template doesn't have was put on the pod later, and no rollout would take it off.
        put_on_pod = value is None and template and key not in (part_of(template, "metadata", "annotations") or ())
        patches = pod_patches(patcher, pod, body, in_template=not put_on_pod)
        if operator := operator_of(site, pod, body["metadata"]):
            subject, first, cautions = operator
            words, patches = f"the pods of {subject}", first + patches
        specs = [each.spec.template.spec for each in patcher.cluster.controllers_of(pod) if each.spec.template]
        injected = {each.name for each in pod.spec.volumes} - {each.name for spec in specs for each in spec.volumes}
        if names and specs and injected.issuperset(names):
            subject, words = f"Injector/{','.join(names)}", "pods"
            where = ", in the injector that adds these volumes. Until then, patch each workload"
    else:
        patches = [patch_for(patcher, subject, body)]
    kind: ChangeKind = "remove-annotation" if value is None else "annotate"
    text = (
        f"Remove the annotation {key} from {words}" if value is None else f"Annotate {words} with {key}={value}{where}"
    )
    return Change(kind=kind, subject=subject, key=key, value=value or "", text=text, cautions=cautions, patches=patches)


def _patch(offer: Offer, site: Site) -> Iterator[list[Change]]:
    patcher, pod, body = site.patcher, site.pod, offer.operand
    if offer.target == "subject" and site.item is pod:
        (subject, words), patches = pods_in_words(patcher, pod), pod_patches(patcher, pod, body)
        found = [(subject, words, patches)] if patches else []
    else:
        subjects = {
            "subject": [site.item.subject],
            "workload": [patcher.cluster.workload_of(pod)] if pod else [],
            "budget": [budget.subject for budget in site.run.cluster.budgets_of(pod)] if pod else [],
            "nodePool": [f"NodePool/{site.item.metadata.labels.get(POOL)}"],
        }[offer.target]
        found = [(each, each, [patch_for(patcher, each, body)]) for each in subjects if each in patcher.cluster.raw]
    path, value = [], body
    while isinstance(value, dict) and len(value) == 1:
        ((key, value),) = value.items()
        path.append(key)
    key, shown = ".".join(path), value if isinstance(value, str) else json.dumps(value)
    text = "Remove {0} from {1}" if value is None else "Set {0} of {1} to {2}" if path else "Patch {1} with {2}"
    yield [
        Change(
            kind="patch", subject=subject, key=key, value=shown, text=text.format(key, words, shown), patches=patches
        )
        for subject, words, patches in found
    ]


def _param(offer: Offer, site: Site) -> Iterator[list[Change]]:
    name, *values = offer.operand
    for value in values:
        kind, text = (
            ("set-flag", "Set the flag --{}={}")
            if offer.action == "flag"
            else ("set-param", "Set the param {} of your policy to {}")
        )
        patch = Patch(target=Target(kind=PARAMS), patch={name: value})
        yield [Change(kind=kind, subject="", key=name, value=value, text=text.format(name, value), patches=[patch])]


def lowered_minimum(group: str, size: int) -> Change:
    patch = Patch(target=Target(kind=GROUP, name=group), patch={"spec": {"minSize": size}})
    text = f"Lower the minimum size of {group} to {size}"
    return Change(kind="lower-minimum", subject=group, key="minSize", value=str(size), text=text, patches=[patch])


def _lower_minimum(_: Offer, site: Site) -> Iterator[list[Change]]:
    """To 0 for the trial, which shows how far is needed."""
    if site.candidate and (group := site.run.groups.of(site.candidate.node)) and group.min_size:
        yield [lowered_minimum(group.title, 0)]


def _release_booking(_: Offer, site: Site) -> Iterator[list[Change]]:
    """The bookings on the node, and all of them if a pod has nowhere to go."""
    here = {pod.booked_by for pod in site.candidate.pods} if site.candidate else set()
    for request in sorted(site.run.bookings):
        if request in here or site.pod:
            text, patch = f"Delete {request}, or let its booking expire", patch_for(site.patcher, request, None)
            yield [Change(kind="release-booking", subject=request, key="", value="", text=text, patches=[patch])]


_ACTIONS: dict[str, Callable[[Offer, Site], Iterator[list[Change]]]] = {
    "annotate": _annotate,
    "patch": _patch,
    "flag": _param,
    "param": _param,
    "advice": lambda *_: iter(()),
    "lower-minimum": _lower_minimum,
    "release-booking": _release_booking,
    "relax-budget": budget_remedies.relax,
    "add-replica": budget_remedies.add_replica,
    "leave-budget": budget_remedies.leave_budgets,
    "honor-taints": placement_remedies.loosen_spread,
    "soften-spread": placement_remedies.loosen_spread,
    "drop-preference": karpenter_remedies.drop_preference,
    "relax-node-budget": karpenter_remedies.relax_node_budget,
    "widen-requirements": karpenter_remedies.widen_requirements,
    "tolerate": placement_remedies.tolerate,
    "narrow-tolerations": placement_remedies.narrow_tolerations,
}
