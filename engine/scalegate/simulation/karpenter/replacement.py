"""Which types may replace some nodes: those that are cheaper, even in their most expensive zone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from scalegate.simulation.karpenter.catalog import InstanceCatalog
from scalegate.simulation.karpenter.pools import PlannedNode
from scalegate.simulation.karpenter.provisioning import Launch, launch_of
from scalegate.simulation.karpenter.requirements import ANY, by_label, narrowed, one_of
from scalegate_schemas.objects.nodes import CAPACITY_TYPE, INSTANCE_TYPE, Node


class NewNodeChoice(NamedTuple):
    launch: Launch
    """Of the cheaper types if there are any, and otherwise of all that would fit the pods."""
    cheaper_types: int | None
    """None if prices that the input doesn't give could make it more than 0."""
    spot_to_spot: bool
    too_few_values: tuple[str, ...]
    """The labels for which the cheaper types don't meet minValues."""


def total_price(catalog: InstanceCatalog, nodes: Sequence[Node]) -> float | None:
    prices = [price for node in nodes if (price := catalog.price_of(node)) is not None]
    # Added one by one, as Karpenter does. `sum` rounds in another way, which would decide between equal prices.
    return reduce(add, prices) if len(prices) == len(nodes) else None


def replacement_for(nodes: Sequence[Node], planned: PlannedNode) -> NewNodeChoice:
    catalog, values = planned.template.catalog, planned.values
    allowed = by_label(values).get(CAPACITY_TYPE, ANY)
    spot_to_spot = allowed.has("spot") and all(node.metadata.labels.get(CAPACITY_TYPE) == "spot" for node in nodes)
    spot = narrowed(values, one_of(CAPACITY_TYPE, "spot"))
    price = total_price(catalog, nodes)
    worst = catalog.worst_prices(spot if spot_to_spot else values)
    cheaper = planned.types & (worst < (price or 0))
    if len(nodes) > 1:  # A type that is being removed sets the price to beat: that node could simply stay.
        kept = (node for node in nodes if cheaper[catalog.row.get(node.metadata.labels.get(INSTANCE_TYPE, ""), -1)])
        cheaper &= worst < min((catalog.price_of(node) or 0 for node in kept), default=np.inf)
    if not cheaper.any():
        known = price is not None and not np.isnan(worst[planned.types]).any()
        return NewNodeChoice(launch_of(planned), 0 if known else None, spot_to_spot, ())
    # The saving was worked out at the spot price, so Karpenter doesn't let the launch fall back to on-demand.
    if spot_to_spot or (allowed.has("spot") and allowed.has("on-demand") and (cheaper & catalog.offered(spot)).any()):
        values = spot
    launch = launch_of(replace(planned, values=values, types=cheaper))
    return NewNodeChoice(launch, int(cheaper.sum()), spot_to_spot, tuple(sorted(planned.too_few_values(cheaper))))
