"""The answer of `plan`, and the price file that it reads."""

from typing import Annotated, Literal

from pydantic import Field

from scalegate_schemas.answers.base import Answer
from scalegate_schemas.policy import File
from scalegate_schemas.report import ReportModel

ChangeKind = Literal[
    "relax-budget", "leave-budget", "annotate", "remove-annotation", "lower-minimum", "set-flag", "release-booking"
]


class PricesFile(File):
    """What nodes cost."""

    kind: Literal["Prices"]
    hourly: dict[str, Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False)]] = Field(
        description="The cost of one node for an hour, by its label node.kubernetes.io/instance-type."
    )


class Gain(ReportModel):
    """What some nodes add up to."""

    nodes: int = Field(description="How many they are.")
    gpus: int = Field(description="GPUs of device plugins, and devices of DRA drivers with gpu in their name.")
    devices: int = Field(description="Devices of other DRA drivers.")
    cpu: float = Field(description="Allocatable cores.")
    memory: int = Field(description="Allocatable bytes.")
    hourly_cost: float | None = Field(description="Of the nodes that have a price; null without a price file.")


class Move(ReportModel):
    """A pod, and the node that has room for it."""

    pod: str = Field(description="Pod/namespace/name.")
    to: str = Field(description="The node's name.")
    devices: list[str] = Field(default_factory=list, description="What it takes there, as driver/pool/device.")
    booking: str | None = Field(None, description="The ProvisioningRequest, if this is booked room and no real pod.")


class Removal(ReportModel):
    """A node that goes."""

    node: str = Field(description="Its name.")
    group: str | None = Field(description="Its group.")
    moves: list[Move] = Field(description="In the order in which they were placed.")
    in_steps: list[str] = Field(description="Budgets that let its pods go only a few at a time.")
    unchecked: list[str] = Field(description="Constraints that were not evaluated.")


class Stay(ReportModel):
    """A node that stays."""

    node: str = Field(description="Its name.")
    reason: str = Field(description="The policy's reason, or ReceivesPods or BudgetSpent, which only a plan has.")
    message: str = Field(description="The cause, in words.")


class Landing(ReportModel):
    """A pod that needs a node before any is removed."""

    pod: str = Field(description="Pod/namespace/name.")
    workload: str = Field(description="Its topmost owner, or the pod.")
    origin: Literal["pending", "displaced", "applied"] = Field(description="Displaced and applied are from what-ifs.")
    to: str | None = Field(description="The node that it lands on; null if none has room.")
    starting: bool = Field(False, description="That node is still starting.")
    devices: list[str] = Field(default_factory=list, description="What it takes there, as driver/pool/device.")
    why_not: str = Field("", description="What rules the nodes out.")


class Change(ReportModel):
    """One thing to do."""

    kind: ChangeKind = Field(description="What sort of thing.")
    subject: str = Field(description="The budget, workload, node, group or request; empty for a flag.")
    key: str = Field(description="The annotation, the flag, the budget to leave, or the field to set.")
    value: str = Field(description="Its new value, if it has one.")
    text: str = Field(description="The same, in words.")


class Fix(ReportModel):
    """Changes that were simulated, and the nodes that could then go together."""

    changes: list[Change] = Field(description="All of them are needed.")
    frees: Gain
    removals: list[Removal]


class Plan(Answer):
    """The nodes that can go together, and the fixes that would free more."""

    kind: Literal["Plan"] = "Plan"
    supposing: list[str] = Field(description="The what-ifs in force, in words.")
    landings: list[Landing] = Field(description="They come first, each on the room that the last one left.")
    removals: list[Removal] = Field(description="In order. No pod moves to a node that goes.")
    frees: Gain
    stays: list[Stay] = Field(description="Every other node.")
    fixes: list[Fix] = Field(description="The best first. Each is judged alone, once the plan has been carried out.")
    untried_fixes: int = Field(description="Further fixes that promised less, and were not simulated.")
