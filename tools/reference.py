"""docs/reference.md."""

from collections.abc import Iterable, Iterator, Sequence

from scalegate.api.policy import list_facts, show_policies
from scalegate.reports.listings import flow
from scalegate.rules.layers import built_in
from scalegate_schemas.facts.base import FactGroup
from scalegate_schemas.facts.vocabularies import VOCABULARIES
from scalegate_schemas.listings import ShownFact, ShownPolicy, ShownRule, ShownVocabulary
from tools.json_schemas import file_models, file_name, is_written_by_users

_INTRODUCTION = """\
# Reference

The built-in rules, the facts that rules can read, the params, and the kinds of file. [Policies](policies.md) explains
the language. `python -m tools.generate` writes this page from the source."""


def reference() -> str:
    listing, vocabularies = show_policies(), list_facts().policies
    parts = [_INTRODUCTION]
    for policy, vocabulary in zip(listing.policies, vocabularies, strict=True):
        parts += _policy(policy, vocabulary)
    parts += [
        "## Facts",
        "A fact has its plain value in a test or an example that doesn't give it.",
        *_facts(vocabularies),
    ]
    params = ([_code(each.name), each.type, _code(flow(each.value)), each.about] for each in listing.params)
    parts += ["## Params", _table(["Param", "Type", "Default", "Meaning"], params)]
    files = (
        [kind, "you" if is_written_by_users(model) else "scalegate", f"[{name}](../schemas/json/{name})"]
        for kind, model in file_models().items()
        for name in [f"{file_name(kind)}.json"]
    )
    parts += ["## Files", "Each has `apiVersion: scalegate/v1`.", _table(["Kind", "Written by", "JSON Schema"], files)]
    return "\n\n".join(parts) + "\n"


def _policy(policy: ShownPolicy, vocabulary: ShownVocabulary) -> Iterator[str]:
    yield f"## Policy `{policy.name}`"
    yield built_in(f"{policy.name}.yaml")[0].data["about"]
    groups = VOCABULARIES[policy.name].groups
    yield f"Verdicts: {', '.join(map(_code, vocabulary.verdicts))}. Facts: {', '.join(map(_code, groups))}."
    rules = ([_code(rule.id), _when(rule), rule.verdict or "", rule.reason or "", _sets(rule)] for rule in policy.rules)
    yield _table(["Rule", "When", "Verdict", "Reason", "Sets"], rules)
    if policy.notes:
        notes = ([_code(note.id), _when(note), "yes" if note.message else "", _sets(note)] for note in policy.notes)
        yield _table(["Note", "When", "Warns", "Sets"], notes)
    if vocabulary.outputs:
        yield _table(["Output", "Type", "Default", "Meaning"], map(_fact, vocabulary.outputs))


def _facts(vocabularies: Sequence[ShownVocabulary]) -> Iterator[str]:
    """Once per group, though several policies read it."""
    readers: dict[tuple[str, type[FactGroup]], list[ShownVocabulary]] = {}
    for vocabulary in vocabularies:
        for named in VOCABULARIES[vocabulary.name].groups.items():
            readers.setdefault(named, []).append(vocabulary)
    for (group, model), users in readers.items():
        yield f"### `{group}`, in {', '.join(each.name for each in users)}"
        yield (model.__doc__ or "").splitlines()[0]
        facts = (fact for fact in users[0].facts if fact.name.startswith(f"{group}."))
        yield _table(["Fact", "Type", "Plain value", "Meaning"], map(_fact, facts))


def _fact(fact: ShownFact) -> list[str]:
    kind = " or ".join(map(_code, fact.choices)) or fact.type
    return [_code(fact.name), kind, "absent" if fact.plain is None else _code(flow(fact.plain)), fact.about]


def _when(rule: ShownRule) -> str:
    return "<br>".join(_code(f"{key}: {flow(test, as_typed=True)}") for key, test in rule.when.items())


def _sets(rule: ShownRule) -> str:
    return ", ".join(_code(f"{name}: {value}") for name, value in rule.set.items())


def _code(text: str) -> str:
    return f"`{text}`"


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)
