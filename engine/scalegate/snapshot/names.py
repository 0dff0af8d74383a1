"""Finding objects by their names, typed as for kubectl."""

from collections.abc import Iterable, Sequence

from scalegate.errors import InputError, did_you_mean, problem
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.objects.autoscaling import ProvisioningRequest
from scalegate_schemas.objects.kinds import KINDS, SHORT_NAMES
from scalegate_schemas.objects.nodes import ZONE, Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Workload

_EXPLAINED = {
    kind.name.lower(): kind for kind in KINDS.values() if kind.model in (Node, Pod, Workload, ProvisioningRequest)
}
_SPELLINGS = {
    **{spelling: name for name, kind in _EXPLAINED.items() for spelling in (name, kind.plural)},
    **{short: name for short, name in SHORT_NAMES.items() if name in _EXPLAINED},
    "request": "provisioningrequest",
}


def is_kind(word: str) -> bool:
    return word.lower() in _SPELLINGS


def find_subject(typed: str, namespace: str | None, cluster: Cluster) -> str:
    """`typed` is NAME, KIND/NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME. With no namespace, any one will do."""
    *qualifiers, name = typed.strip().split("/")
    subjects = {item.subject for model in (Node, Pod, Workload, ProvisioningRequest) for item in cluster.all(model)}
    one_of_each = {(pod.namespace, pod.metadata.controller): pod for pod in cluster.all(Pod)}.values()
    subjects.update(owner for pod in one_of_each for owner in cluster.owners_of(pod))
    parts = [each.split("/") for each in sorted(subjects)]
    kind, namespace = _qualified(qualifiers, namespace, parts)
    of_kind = [each for each in parts if kind in (None, each[0].lower())]
    named = [each for each in of_kind if each[-1] == name]
    found = [each for each in named if len(each) == 2 or namespace in (None, each[1])]
    if len(found) > 1 and kind:  # as kubectl would
        found = [each for each in found if each[1] == "default"] or found
    if len(found) == 1:
        return "/".join(found[0])
    if found:
        raise problem(f"{typed} names {len(found)} objects", hint=f"Name one of: {_listed(found)}.")
    for gap in cluster.gaps:
        if gap.name == name:
            raise problem(f"{gap.kind} {name} is malformed", hint="`scalegate evaluate` says where and how.")
    hint = f"The input has {_listed(named)}." if named else did_you_mean(name, {each[-1] for each in of_kind})
    where = f" in the namespace {namespace}" if namespace and kind != "node" else ""
    raise problem(f"the input has no {kind or 'node, pod, workload or request'} named {name}{where}", hint=hint)


def _qualified(
    qualifiers: Sequence[str], namespace: str | None, known: Sequence[Sequence[str]]
) -> tuple[str | None, str | None]:
    """The kind, in lower case, and the namespace."""
    if not qualifiers:
        return None, namespace
    word = qualifiers[0].lower().partition(".")[0]
    kinds = {each[0].lower() for each in known}
    if kind := _SPELLINGS.get(word) or next((each for each in kinds if word in (each, f"{each}s")), None):
        return kind, "/".join(qualifiers[1:]) or namespace
    if len(qualifiers) == 1 and any(each[1] == qualifiers[0] for each in known if len(each) == 3):
        return None, qualifiers[0]
    hint = did_you_mean(word, _SPELLINGS) or "Name a node, a pod, a workload or a ProvisioningRequest."
    raise problem(f"{qualifiers[0]} is not a kind that can be explained", hint=hint)


def _listed(found: Sequence[Sequence[str]]) -> str:
    return ", ".join("/".join(each) for each in found[:10])


def find_nodes(typed: Iterable[str], nodes: Sequence[Node]) -> list[Node]:
    """Each is NAME, node/NAME, zone/NAME, a zone's name or LABEL=VALUE, or several of those joined by commas."""
    found: dict[str, Node] = {}
    for words in typed:
        terms = [term.strip() for term in words.split(",")]
        if all("=" in term for term in terms):  # a selector, in which a comma means "and"
            found |= {node.name: node for node in _labelled(words, dict(term.split("=", 1) for term in terms), nodes)}
        else:
            found |= {node.name: node for term in terms for node in _named(term, nodes)}
    return [found[name] for name in sorted(found)]


def _labelled(typed: str, wanted: dict[str, str], nodes: Sequence[Node]) -> list[Node]:
    labels = {ZONE if key == "zone" and not _values(key, nodes) else key: value for key, value in wanted.items()}
    if found := [node for node in nodes if labels.items() <= node.metadata.labels.items()]:
        return found
    for key in labels:
        if not _values(key, nodes):
            raise _no_node(typed, key, {each for node in nodes for each in node.metadata.labels})
    key, value = next((each for each in labels.items() if each[1] not in _values(each[0], nodes)), min(labels.items()))
    raise _no_node(typed, value, _values(key, nodes))


def _named(typed: str, nodes: Sequence[Node]) -> list[Node]:
    kind, _, name = typed.rpartition("/")
    if kind.lower() == "zone" or (not kind and name in _values(ZONE, nodes) - {node.name for node in nodes}):
        return _labelled(typed, {ZONE: name}, nodes)
    if found := [node for node in nodes if node.name == name]:
        return found
    raise _no_node(typed, name, (node.name for node in nodes))


def _values(key: str, nodes: Sequence[Node]) -> set[str]:
    return {node.metadata.labels[key] for node in nodes if key in node.metadata.labels}


def _no_node(typed: str, word: str, choices: Iterable[str]) -> InputError:
    return problem(f"no node matches {typed}", hint=did_you_mean(word, choices))
