"""Proofs that two policies are equal, or examples of how they differ."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import z3

from scalegate.authoring.binding import conditions_of, logic_of, params_read, rewritten_policy, with_params
from scalegate.authoring.encoding import PolicyFormulas
from scalegate.authoring.formulas import Formula, any_of
from scalegate.authoring.outcomes import outcome_of
from scalegate.authoring.samples import as_typed, catalog_of, distinct_policies
from scalegate.authoring.space import Space
from scalegate.authoring.witness import Witness
from scalegate.progress import tracked
from scalegate.rules.library import Library
from scalegate.rules.params import Origin
from scalegate.rules.policy import Outcome, Policy, Rule
from scalegate_schemas.copying import copied
from scalegate_schemas.proofs import Difference, DiffReport, ParamChange, Ruling

_SHAPING_KINDS = ("Exceptions", "Injector", "WorkloadKind")
Pair = tuple[int, int]
"""The rule that decides in the old policy, and in the new."""


def compare(report: DiffReport, old: Library, new: Library, built_in: Library, profile: str | None = None) -> None:
    """Adds to the report what it doesn't have yet."""

    def gist(each: Difference) -> tuple[str, Ruling, Ruling]:
        return each.policy, each.old, each.new

    known, marked = list(map(gist, report.differences)), {"profile": profile}
    names = distinct_policies(old) | distinct_policies(new)
    found = [each for name in names for each in differences(old, new, name)]
    found = [each for each in found if not _is_repeat(each, found, old, new)]
    report.differences += (copied(each, **marked) for each in found if gist(each) not in known)
    changed = [each for each in _param_changes(old, new, built_in) if each not in report.params]
    report.params += (copied(each, **marked) for each in changed)
    worded = (each for name in names for each in _reworded(old.policies[name], new.policies[name]))
    report.reworded = list(dict.fromkeys([*report.reworded, *worded]))
    remedied = (each for name in names for each in _other_remedies(old.policies[name], new.policies[name]))
    report.declarations = list(dict.fromkeys([*report.declarations, *remedied]))
    for kind in () if profile else _SHAPING_KINDS:
        if [each.data for each in old.of_kind(kind)] != [each.data for each in new.of_kind(kind)]:
            report.declarations.append(f"the documents of the kind {kind}")


def _is_repeat(one: Difference, found: Sequence[Difference], old: Library, new: Library) -> bool:
    """A rule that also applies to Karpenter's nodes is shown once, under the policy that it was written for."""
    carried = {one.old.rule, one.new.rule} & (old.policies[one.policy].carried | new.policies[one.policy].carried)
    base = (each for each in found if each.policy == one.policy.rpartition("/")[2] != one.policy)
    return any(carried & {each.old.rule, each.new.rule} for each in base)


def differences(old: Library, new: Library, name: str) -> list[Difference]:
    """One for each pair of rules that can give one subject different outcomes.

    First with the params' present values. Then a param that both sides leave at one default may take any value,
    since the autoscaler's flags or `--set` can still change it.
    """
    found = dict(_search(old, new, name, open_params=(), known=()))
    before = {param.name: param for param in old.params}
    untouched = {
        param.name
        for param in new.params
        if (earlier := before.get(param.name))
        and (earlier.origin, earlier.kind, earlier.value) == (Origin.DEFAULT, param.kind, param.value)
        and param.origin == Origin.DEFAULT
    }
    if open_params := untouched & params_read(conditions_of(old.policies[name], new.policies[name])):
        found |= _search(old, new, name, open_params, known=list(found))
    return [found[pair] for pair in sorted(found)]


def _search(
    old: Library, new: Library, name: str, open_params: Collection[str], known: Collection[Pair]
) -> Iterator[tuple[Pair, Difference]]:
    fixed = [{key: value for key, value in side.params.values.items() if key not in open_params} for side in (old, new)]
    before, after = (
        rewritten_policy(side.policies[name], with_params(values))
        for side, values in zip((old, new), fixed, strict=True)
    )
    if logic_of(before) == logic_of(after):
        return
    agreed = {key: value for key, value in fixed[1].items() if fixed[0].get(key) == value}
    space = Space(catalog_of(new, name), conditions_of(before, after), new.params.values, agreed)
    was, now = space.encoding.decisions(before), space.encoding.decisions(after)
    space.require(_differ(before, was, after, now))
    for first, second in known:
        space.require(z3.Not(z3.And(was.decides[first], now.decides[second])))
    deciding = [z3.Sum([z3.If(rule, index, 0) for index, rule in enumerate(side.decides)]) for side in (was, now)]
    for model in tracked(space.smallest(), f"Comparing {name}"):
        first, second = (model.eval(index, model_completion=True).as_long() for index in deciding)
        space.require(z3.Not(z3.And(was.decides[first], now.decides[second])))
        witness = space.examples.witness(model)
        yield (first, second), _difference(witness, (before, after), (before.rules[first], after.rules[second]))


def _difference(witness: Witness, policies: Sequence[Policy], rules: Sequence[Rule]) -> Difference:
    """The outcomes are the real engine's, unless it doesn't reach the rules that the solver named."""
    outcomes = [witness.outcome(policy) for policy in policies]
    if not (reproduced := [each.rule.id for each in outcomes] == [rule.id for rule in rules]):
        outcomes = [Outcome(rule, [], {}) for rule in rules]
    old, new = map(outcome_of, policies, outcomes)
    certain = reproduced and not witness.assumed and old.differs_from(new)
    return Difference(policy=policies[0].name, old=old, new=new, example=witness.example(), certain=certain)


def _differ(before: Policy, was: PolicyFormulas, after: Policy, now: PolicyFormulas) -> Formula:
    def gives(policy: Policy, says: PolicyFormulas, outcome: object) -> Formula:
        rules = zip(policy.rules, says.decides, strict=True)
        return any_of(decides for rule, decides in rules if (rule.verdict, rule.reason) == outcome)

    outcomes = dict.fromkeys((rule.verdict, rule.reason) for rule in before.rules)
    return z3.Or(
        *(z3.And(gives(before, was, each), z3.Not(gives(after, now, each))) for each in outcomes),
        *(was.outputs[name] != now.outputs[name] for name in was.outputs),
    )


def _param_changes(old: Library, new: Library, built_in: Library) -> Iterator[ParamChange]:
    """A built-in param that no built-in rule tests is there to shape facts, where the proofs can't follow it."""
    shaping = built_in.params.values.keys() - params_read(conditions_of(*built_in.policies.values()))
    before, after = ({each.name: as_typed(each.value, each.kind) for each in side.params} for side in (old, new))
    for name in before | after:
        if before.get(name) != after.get(name):
            yield ParamChange(name=name, old=before.get(name), new=after.get(name), shapes_facts=name in shaping)


def _reworded(old: Policy, new: Policy) -> Iterator[str]:
    """Rules and notes whose messages or fixes differ, and notes that warn of other subjects."""

    def wording(policy: Policy) -> Mapping[str, Any]:
        notes = (note for note in policy.notes if note.message.text and note.id not in policy.carried)
        warnings = {note.id: (note.message.text, note.fix.text, note.when) for note in notes}
        rules = (rule for rule in policy.rules if rule.id not in policy.carried)
        return {rule.id: (rule.message.text, rule.fix.text) for rule in rules} | warnings

    before, after = wording(old), wording(new)
    notes = {note.id for note in (*old.notes, *new.notes)}
    for name in {**before, **after}:
        if before.get(name) != after.get(name) and (name in notes or (name in before and name in after)):
            yield f"{new.name}/{name}"


def _other_remedies(old: Policy, new: Policy) -> Iterator[str]:
    """They change no verdict, but they do change the fixes of a plan."""
    before = {rule.id: rule for rule in (*old.rules, *old.notes)}
    for rule in (*new.rules, *new.notes):
        if (
            rule.id in before
            and before[rule.id].remedies != rule.remedies
            and "remedies" in {**before[rule.id].typed, **rule.typed}
        ):
            yield f"the remedies of {new.name}/{rule.id}"
