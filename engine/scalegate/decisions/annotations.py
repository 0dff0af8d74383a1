"""Which annotations' values may be shown or saved. Any other may be a token, or a whole manifest with its secrets."""

from collections.abc import Iterator, Mapping

from scalegate.rules.left_out import LEFT_OUT, mentions
from scalegate.rules.library import Library
from scalegate_schemas.objects.autoscaling import AUTOSCALER_PREFIXES

READ_BY_THE_ENGINE = frozenset(
    {
        "argocd.argoproj.io/instance",
        "argocd.argoproj.io/tracking-id",
        "autoscaling.keda.sh/paused",
        "autoscaling.keda.sh/paused-replicas",
        "autoscaling.x-k8s.io/consume-provisioning-request",
        "cluster.x-k8s.io/machine",
        "cluster.x-k8s.io/owner-name",
        "controller.kubernetes.io/pod-deletion-cost",
        "machine.openshift.io/machine",
        "meta.helm.sh/release-name",
        "meta.helm.sh/release-namespace",
        "resource.kubernetes.io/pod-claim-name",
        "storageclass.kubernetes.io/is-default-class",
        "volume.kubernetes.io/selected-node",
    }
)


def is_shown(key: str, library: Library) -> bool:
    """The engine or a loaded policy reads its value, or the user has asked for it."""
    keys, expressions = library.once(_read_by_policies)
    params = library.params.values
    asked = key in (*params["show-annotations"], *(each.partition("=")[0] for each in params["injection-markers"]))
    known = key in READ_BY_THE_ENGINE or key.startswith(AUTOSCALER_PREFIXES)
    return known or asked or key in keys or any(mentions(each, key) for each in expressions)


def masked(annotations: Mapping[str, str], library: Library) -> dict[str, str]:
    return {key: value if not value or is_shown(key, library) else LEFT_OUT for key, value in annotations.items()}


def _read_by_policies(library: Library) -> tuple[set[str], set[str]]:
    """Keys, and the `cel` conditions that may name more."""
    rules = library.rules_and_notes
    keys = {fact.key for rule in rules for fact in rule.facts_read if fact.attribute == "annotations" and fact.key}
    keys.update(key for document in library.of_kind("Injector") for key in _annotation_keys(document.data))
    return keys, {each.text for rule in rules for each in rule.expressions if "annotations" in each.text}


def _annotation_keys(value: object) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if str(key).lower().endswith("annotations") and isinstance(item, dict):
            yield from map(str, item)
        yield from _annotation_keys(item)
