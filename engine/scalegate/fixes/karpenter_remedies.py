"""Patches that let Karpenter consolidate: to a pod's preferences, and to a NodePool's budgets and requirements."""

from collections.abc import Iterator
from typing import Any

from scalegate.fixes.patches import Site, patch_for, spec_change
from scalegate.rules.remedies import Offer
from scalegate.simulation.edits import part_of
from scalegate.simulation.karpenter import POOL
from scalegate.simulation.karpenter.budgets import budgets_at, describe, window
from scalegate.simulation.karpenter.requirements import ARCH, OS, describes_type
from scalegate_schemas.changes import Change
from scalegate_schemas.objects.karpenter import NodePool
from scalegate_schemas.objects.meta import Json
from scalegate_schemas.objects.nodes import INSTANCE_TYPE
from scalegate_schemas.objects.pods import PREFERRED

_AFFINITIES = {"podAntiAffinity": "pod anti-affinity", "podAffinity": "pod affinity", "nodeAffinity": "node affinity"}


def drop_preference(_: Offer, site: Site) -> Iterator[list[Change]]:
    if not (pod := site.pod):
        return
    spec = site.patcher.json(pod.subject).get("spec") or {}
    bodies: dict[str, Json] = {
        f"preferred {words}": {"affinity": {key: {PREFERRED: None}}}
        for key, words in _AFFINITIES.items()
        if part_of(spec, "affinity", key, PREFERRED)
    }
    spreads = spec.get("topologySpreadConstraints") or []
    if (required := [each for each in spreads if each.get("whenUnsatisfiable") != "ScheduleAnyway"]) != spreads:
        bodies["ScheduleAnyway topology spread"] = {"topologySpreadConstraints": required or None}
    for words, body in bodies.items():
        yield spec_change(site, body, words, "", f"Remove the {words} from {{pods}}")


def relax_node_budget(_: Offer, site: Site) -> Iterator[list[Change]]:
    """Each budget that allows no node at all is to allow one, unless its window ends and the node then goes."""
    for pool in _own_pool(site):
        budgets, typed = pool.spec.disruption.budgets, _part(site, pool, "disruption", "budgets")
        reason = "Underutilized" if site.candidate and site.candidate.pods_to_move else "Empty"
        active = (each for each in budgets_at(budgets, site.run.now).active if reason in (each.reasons or [reason]))
        lasting = (each for each in active if not window(each, site.run.now)[1])
        if frozen := [each for each in lasting if not int(each.nodes.removesuffix("%"))]:
            new = [{**old, "nodes": "1"} if each in frozen else old for each, old in zip(budgets, typed, strict=True)]
            text = f"Let {pool.subject} disrupt 1 node, where a budget allows {describe(frozen[0])}"
            yield [_change(site, pool, "spec.disruption.budgets", "1", {"disruption": {"budgets": new}}, text)]


def widen_requirements(_: Offer, site: Site) -> Iterator[list[Change]]:
    """One requirement on the instance type at a time. The architecture stays, as the images may need it."""
    for pool in _own_pool(site):
        typed = _part(site, pool, "template", "spec", "requirements")
        for key in sorted({each["key"] for each in typed} - {ARCH, OS}):
            if describes_type(key) or key == INSTANCE_TYPE:
                body = {"template": {"spec": {"requirements": [each for each in typed if each["key"] != key]}}}
                yield [_change(site, pool, key, "", body, f"Remove the requirement on {key} from {pool.subject}")]


def _own_pool(site: Site) -> list[NodePool]:
    pool = site.run.cluster.get(NodePool, site.item.metadata.labels.get(POOL, ""))
    return [pool] if pool and pool.subject in site.run.cluster.raw else []


def _part(site: Site, pool: NodePool, *path: str) -> list[Any]:
    return part_of(site.patcher.json(pool.subject, site.run.cluster), "spec", *path) or []


def _change(site: Site, pool: NodePool, key: str, value: str, spec: Json, text: str) -> Change:
    patches = [patch_for(site.patcher, pool.subject, {"spec": spec})]
    return Change(kind="patch", subject=pool.subject, key=key, value=value, text=text, patches=patches)
