"""The policies, with what each may read and answer."""

from dataclasses import replace

from scalegate_schemas.facts import drain, gate, karpenter, nodes, pods, scale_up, scheduling
from scalegate_schemas.facts.base import AnyVocabulary, FactGroup, NoOutputs, Vocabulary

_POD: dict[str, type[FactGroup]] = {"pod": pods.PodFacts, "namespace": pods.NamespaceFacts}
_NODE: dict[str, type[FactGroup]] = {"node": nodes.NodeFacts, "group": nodes.GroupFacts, "drivers": nodes.DriverFacts}

READINESS = Vocabulary("readiness", ("ready", "not-ready"), _NODE, outputs=nodes.ReadinessOutputs)
NOMINATION = Vocabulary(
    "nomination",
    ("admit", "wait"),
    {**_POD, "node": scheduling.NomineeFacts, "check": scheduling.CheckFacts},
    costly=frozenset({"check"}),
    outputs=scheduling.NominationOutputs,
)
PENDING = Vocabulary(
    "pending",
    ("fits", "upcoming", "unschedulable"),
    {
        **_POD,
        "ready": scheduling.FitFacts,
        "starting": scheduling.FitFacts,
        "young": scheduling.YoungFacts,
        "claims": scheduling.ClaimFacts,
    },
    costly=frozenset({"ready", "starting"}),
    outputs=NoOutputs,
)
CAPACITY = Vocabulary(
    "capacity",
    ("full", "partial", "none"),
    {
        "request": scheduling.RequestFacts,
        "namespace": pods.NamespaceFacts,
        "byPod": scheduling.TrialFacts,
        "bySet": scheduling.TrialFacts,
        "scaleUp": scale_up.AtomicFacts,
        "autoscaler": scale_up.AutoscalerFacts,
    },
    costly=frozenset({"byPod", "bySet", "scaleUp", "autoscaler"}),
    outputs=scheduling.CapacityOutputs,
)
SCALE_UP = Vocabulary(
    "scale-up",
    ("grow", "stay"),
    {
        **_POD,
        "demand": scale_up.DemandFacts,
        "group": scale_up.GrowingGroupFacts,
        "newNode": scale_up.NewNodeFacts,
        "fit": scale_up.NewNodeFitFacts,
        "limits": scale_up.LimitFacts,
        "cluster": nodes.ClusterFacts,
        "choice": scale_up.ChoiceFacts,
    },
    costly=frozenset({"fit"}),
    outputs=NoOutputs,
)
EVICTION = Vocabulary(
    "eviction",
    ("evict", "skip", "wait", "block"),
    {
        **_POD,
        "controller": pods.ControllerFacts,
        "budget": pods.BudgetFacts,
        "annotation": pods.AnnotationFacts,
        "disruption": karpenter.DisruptionFacts,
    },
    outputs=pods.EvictionOutputs,
)
SCALE_DOWN = Vocabulary(
    "scale-down",
    ("remove", "keep"),
    {
        **_NODE,
        "readiness": nodes.ReadinessFacts,
        "nodePool": karpenter.NodePoolFacts,
        "nodeClaim": karpenter.NodeClaimFacts,
        "events": karpenter.EventFacts,
        "replacement": karpenter.ReplacementFacts,
        "utilization": nodes.UtilizationFacts,
        "pods": nodes.ResidentFacts,
        "move": nodes.MoveFacts,
        "cluster": nodes.ClusterFacts,
    },
    costly=frozenset({"utilization", "move", "replacement"}),
    outputs=nodes.ScaleDownOutputs,
)
GATE = Vocabulary(
    "gate",
    ("error", "warning", "pass"),
    {
        **EVICTION.groups,
        "eviction": gate.EvictionFacts,
        "workload": gate.WorkloadFacts,
        "injection": gate.InjectionFacts,
        "change": gate.ChangeFacts,
    },
    outputs=NoOutputs,
)
DRAIN = Vocabulary(
    "drain",
    ("drains", "skip", "stuck"),
    {
        "drain": drain.DrainFacts,
        **_POD,
        "controller": pods.ControllerFacts,
        "budget": pods.BudgetFacts,
        "shortage": drain.ShortageFacts,
        "deletion": drain.DeletionFacts,
        "replacement": drain.ReplacementFacts,
        "node": nodes.NodeFacts,
    },
    costly=frozenset({"shortage"}),
    outputs=drain.DrainOutputs,
)

KARPENTER_EVICTION = replace(EVICTION, name="karpenter/eviction")
KARPENTER_SCALE_DOWN = replace(SCALE_DOWN, name="karpenter/scale-down")
KARPENTER_SCALE_UP = Vocabulary(
    "karpenter/scale-up",
    ("grow", "stay"),
    {"nodePool": karpenter.NodePoolFacts, "launch": karpenter.LaunchFacts},
    outputs=NoOutputs,
)
_KARPENTER: tuple[AnyVocabulary, ...] = (KARPENTER_SCALE_UP, KARPENTER_EVICTION, KARPENTER_SCALE_DOWN)

CLUSTER_POLICIES: tuple[AnyVocabulary, ...] = (READINESS, NOMINATION, PENDING, CAPACITY, SCALE_UP, EVICTION, SCALE_DOWN)
VOCABULARIES: dict[str, AnyVocabulary] = {
    vocabulary.name: vocabulary for vocabulary in (*CLUSTER_POLICIES, GATE, DRAIN, *_KARPENTER)
}
