"""Replaces names word by word, so that whatever was equal, or began alike, or came first, still does."""

import re
from collections.abc import Collection, Iterable, Iterator
from string import ascii_lowercase

from scalegate.decisions.annotations import READ_BY_THE_ENGINE
from scalegate.rules.cel import Expression
from scalegate.rules.conditions import atoms
from scalegate.rules.library import Library

WORD = re.compile(r"[^\W_]+")

# What the engine itself looks for beyond the words of the policies, and a few of Kubernetes' own that help a reader.
_KNOWN = """
    kubernetes.io k8s.io x-k8s.io example.com default kube-system kube-public default-scheduler true false pods
    kubernetes.io/hostname kubernetes.io/metadata.name kubernetes.io/config.mirror kubernetes.io/no-provisioner
    node.kubernetes.io/instance-type node.kubernetes.io/unschedulable node.cloudprovider.kubernetes.io
    topology.kubernetes.io/zone failure-domain.beta.kubernetes.io/region batch.kubernetes.io/job-name
    system-cluster-critical system-node-critical pv.kubernetes.io/bind-completed volume.kubernetes.io/selected-node
    deviceclass.resource.kubernetes.io resource.kubernetes.io/pod-claim-name
    cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes daemonset-pod status-taint
    ToBeDeletedByClusterAutoscaler DeletionCandidateOfClusterAutoscaler
    autoscaling.x-k8s.io/consume-provisioning-request best-effort-atomic-scale-up check-capacity
    Ready PodResizePending PodResizeInProgress Provisioned Failed BookingExpired CapacityRevoked
    MemoryPressure PIDPressure PodScheduled Unschedulable Initialized ContainersReady PodReadyToStartContainers
    karpenter.sh/do-not-disrupt disrupted initialized registered
    eks eksctl nodegroup aks vmss gke gk3 grp MachineDeployment MachineSet MachinePool instanceGroups
    kubernetes.azure.com/cluster scalesetpriority eks.amazonaws.com/capacityType compute-type fargate auto Standard
    spot on-demand preemptible worker node-role control-plane batch.kubernetes.io/job-tracking
    app.kubernetes.io/managed-by addonmanager.kubernetes.io/mode kustomize.toolkit.fluxcd.io
    devices impending-node-termination pod-scale-up-delay unregistered uninitialized shutdown windows-build
    kueue.x-k8s.io/queue-name mcr.microsoft.com readiness.k8s.io pod-security.kubernetes.io/enforce privileged
    unreachable pod-template-hash controller-revision-hash kubernetes.io/arch kubernetes.io/os
"""


def words_in(texts: Iterable[object]) -> set[str]:
    return {word for text in texts if isinstance(text, str) for word in WORD.findall(text)}


def public_words(libraries: Iterable[Library]) -> set[str]:
    """In lower case, the words that must stay for the policies to decide as they did."""
    texts = [_KNOWN, *READ_BY_THE_ENGINE, *(text for library in libraries for text in _compared_with(library))]
    return {word.lower() for word in words_in(texts)}


def _compared_with(library: Library) -> Iterator[object]:
    values = [param.value for param in library.params]
    for rule in library.rules_and_notes:
        values += (atom.text if isinstance(atom, Expression) else atom.operand for atom in atoms(rule.when))
        values += (fact.key for fact in rule.facts_read)
    for value in values:
        yield from value if isinstance(value, tuple | list) else [value]


def pseudonyms(words: Collection[str], kept: Collection[str]) -> dict[str, str]:
    """For each word that isn't kept, one that sorts in the same place among all of them.

    The characters that join the words of a name sort before every letter and digit, so whole names keep their order.
    """
    width, found = max(len(str(len(words))), 3), dict[str, str]()
    lower, run = "", list[str]()
    for word in [*sorted(words, key=lambda word: (word.lower(), word)), "{"]:  # { sorts just after z
        if word != "{" and word not in kept:
            run.append(word)
        elif word == word.lower():  # an object's name has no capitals, so others needn't keep their place
            # Between x and x00 there is room for x0 alone, which tells no more than they do.
            if word.removeprefix(lower).strip("0") or not word.startswith(lower):
                start = _between(lower, word)
                end = "x" if start.isdecimal() else ""  # lest a selector take it for a number
                found |= {each: f"{start}{len(found) + index:0{width}}{end}" for index, each in enumerate(run, 1)}
            lower, run = word, []
    return found


def _between(lower: str, upper: str) -> str:
    """A short start that sorts between two words, whichever digits follow it."""
    for length in range(len(lower) + 1):
        for letter in ascii_lowercase:
            if lower < (start := lower[:length] + letter) and start + ":" < upper:  # : sorts just after 9
                return start
    return lower + "0" * (len(upper) - len(lower) + 1 if upper.startswith(lower) else 1)
