"""Facts about what Karpenter's scheduler has planned: replacements, and launches for pending pods."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

from scalegate.simulation.karpenter.disruption import Trial
from scalegate.simulation.karpenter.nodes import ExistingNodes
from scalegate.simulation.karpenter.pools import PoolTemplate
from scalegate.simulation.karpenter.provisioning import Launch
from scalegate.simulation.karpenter.replacement import total_price
from scalegate.simulation.karpenter.requirements import OS, by_label, describes_type
from scalegate.snapshot.refusals import Refusal
from scalegate.wording import counted, some_of
from scalegate_schemas.facts.karpenter import LaunchFacts, Obstacle, ReplacementFacts
from scalegate_schemas.facts.nodes import MoveFacts
from scalegate_schemas.objects.nodes import INSTANCE_TYPE
from scalegate_schemas.objects.pods import Pod


def cost_of(launches: Sequence[Launch]) -> float | None:
    prices = [each.price for each in launches if each.price is not None]
    return round(sum(prices), 6) if len(prices) == len(launches) else None


def describe_launches(launches: Sequence[Launch]) -> str:
    kinds = Counter(f"{each.capacity_type} {each.instance_type}" if each.instance_type else "new" for each in launches)
    text = some_of([counted(count, f"{kind} node") for kind, count in sorted(kinds.items())])
    return text if (cost := cost_of(launches)) is None else f"{text} ({cost:g} an hour)"


def move_facts(trial: Trial) -> MoveFacts:
    if trial.unplaced and trial.first_without_node:
        return MoveFacts(unplaced=trial.first_without_node.namespaced_name, why_not=trial.why_not)
    return MoveFacts()


def replacement_facts(
    trial: Trial, launches: Sequence[Launch], nodes: ExistingNodes, drifted: str | None, later: Sequence[Pod]
) -> ReplacementFacts:
    price = total_price(nodes.fleet.catalog, trial.nodes)
    facts = ReplacementFacts(
        nodes=len(trial.planned),
        replaces=len(trial.nodes),
        outcome=(f"It has drifted ({drifted}). " if drifted else "") + _outcome(trial, launches, price, later),
        starting_destination=trial.starting_destination,
        current_price=price and round(price, 6),
    )
    if not trial.planned:
        return facts
    template, single = trial.planned[0].template, trial.replacement
    preferences = (attempt.preference for each in trial.planned for _, attempt in each.pods)
    more = {
        "pod": trial.first_without_node and trial.first_without_node.namespaced_name,
        "why_not": trial.why_not,
        "preference": next(filter(None, preferences), None),
        "node_pool": template.name,
        "requirements": tuple(f"{key} ({by_label(template.values)[key]})" for key in type_requirements(template)),
        "over_limit": any(nodes.used(template.name, key, nodes.active) > most for key, most in template.limits.items()),
        "instance_type": launches[0].instance_type,
        "price": launches[0].price,
    }
    if single:
        more |= {"priced": single.cheaper_types is not None, "cheaper_types": single.cheaper_types or 0}
        more |= {"spot_to_spot": single.spot_to_spot, "too_few_values": single.too_few_values}
    return ReplacementFacts.model_validate(dict(facts) | more)


def type_requirements(template: PoolTemplate) -> list[str]:
    """The labels by which a NodePool chooses among instance types."""
    stated = (each.key for each in template.pool.spec.template.spec.requirements)
    keys = by_label(template.values).keys() & stated
    return sorted(key for key in keys if key != OS and (describes_type(key) or key == INSTANCE_TYPE))


def launch_facts(launches: Sequence[Launch], refused: tuple[Pod, Refusal] | None, failure: str | None) -> LaunchFacts:
    return LaunchFacts(
        nodes=len(launches),
        pods=tuple(sorted(pod.namespaced_name for each in launches for pod in each.pods)),
        instance_types=tuple(sorted(each.instance_type for each in launches if each.instance_type)),
        unknown_types=sum(each.instance_type is None for each in launches),
        hourly_cost=cost_of(launches),
        summary=describe_launches(launches),
        refused=refused and refused[0].namespaced_name,
        obstacle=refused and cast(Obstacle, refused[1].cause),
        why_not=refused[1].text if refused else "",
        last_failure=failure,
    )


def _outcome(trial: Trial, launches: Sequence[Launch], price: float | None, later: Sequence[Pod]) -> str:
    if unplaced := move_facts(trial).unplaced:
        return f"No node can take {unplaced}."
    cost = cost_of(launches)
    saving = None if price is None or cost is None else round(price - cost, 6)
    saves = f", which saves {saving:g} an hour." if saving and saving > 0 else "."
    if later:
        saves = f" at first. Then {some_of([pod.namespaced_name for pod in later])} will need room."
    its = "their" if len(trial.nodes) > 1 else "its"
    if not launches:
        return (f"{its.title()} pods fit on other nodes" if trial.moves else "No pod needs to move") + saves
    pools = some_of(sorted({each.pool for each in launches}))
    return f"{describe_launches(launches)} of the NodePool {pools} can take {its} place{saves}"
