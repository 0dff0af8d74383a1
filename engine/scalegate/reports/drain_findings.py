"""The report of `can-drain` as findings. The pods of a workload that have one cause are one finding."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from scalegate.reports.findings import Finding, Findings
from scalegate.reports.fixes import commands, remarks, titles
from scalegate.wording import counted, some_of
from scalegate_schemas.answers.drain import BLOCKING, DrainReport
from scalegate_schemas.report import Decision, Notice

_KUBECTL_FLAGS = ("ignore-daemonsets", "delete-emptydir-data", "force")


def drain_findings(report: DrainReport) -> Findings:
    pods = pods_of(report)
    drained = (each for each in nodes_of(report).values() if each.verdict not in BLOCKING)
    passed = (Finding(each.subject, "pass", each.reason or each.rule, [each.message], _place(each)) for each in drained)
    notes = [each for each in report.warnings if each.subject not in pods]
    notes += (Notice(code="unchecked", message=f"Not checked: {text}.") for text in unchecked(report))
    findings = [*stuck_findings(report), *_disruptions(report), *passed]
    return Findings("can-drain", findings, notes, report.errors, conclusion(report), procedure_text(report))


def nodes_of(report: DrainReport) -> dict[str, Decision]:
    """By name."""
    return {_name(each): each for each in report.decisions if each.subject.startswith("Node/")}


def pods_of(report: DrainReport) -> dict[str | None, Decision]:
    """By subject."""
    return {each.subject: each for each in report.decisions if each.subject.startswith("Pod/")}


def unchecked(report: DrainReport) -> list[str]:
    return sorted({text for each in nodes_of(report).values() for text in each.details.get("unchecked", ())})


def stuck_findings(report: DrainReport, most_pods: int = 8) -> Iterator[Finding]:
    """The pods that are stuck or undecided, and the nodes that are so for a cause of their own."""
    found = [each for each in report.decisions if each.verdict in BLOCKING]
    explained = {f"Node/{each.details['node']}" for each in found if "node" in each.details}
    groups: dict[tuple[str, str, str], list[Decision]] = defaultdict(list)
    for each in found:
        if each.subject not in explained:
            groups[each.details.get("workload", each.subject), each.reason or each.rule, each.message].append(each)
    for (owner, reason, message), decisions in groups.items():
        first, sentences = decisions[0], [message]
        sentences += [_which(decisions, most_pods)] if "node" in first.details else []
        if exception := first.details.get("exception"):
            sentences.append(f"It has an exception, which the eviction API knows nothing of: {exception['reason']}")
        if changes := report.drain.changes.get(first.subject, []):
            sentences += (f"Fix: {', '.join(titles(changes))}.", *(text for text, _ in remarks(changes, most_pods)))
        elif first.fix:
            sentences.append(f"Fix: {first.fix}")
        rules = [f"drain rule {first.rule} ({first.source})"] if first.source else []
        related = first.details.get("related", {})
        yield Finding(owner, "error", reason, sentences, _place(first), True, related, rules, commands(changes))


def _disruptions(report: DrainReport) -> Iterator[Finding]:
    pods = pods_of(report)
    groups: dict[tuple[str, str, str, str], list[Decision]] = defaultdict(list)
    for notice in report.warnings:
        if pod := pods.get(notice.subject):
            groups[notice.code, pod.details["workload"], notice.message, notice.fix].append(pod)
    for (code, owner, message, fix), decisions in sorted(groups.items()):
        sentences = [message, _which(decisions, 8), *([f"Fix: {fix}"] if fix else [])]
        yield Finding(owner, "warning", code, sentences, _place(decisions[0]))


def procedure_text(report: DrainReport) -> str:
    procedure = report.drain.procedure
    cordon = "Each is cordoned when its turn comes" if procedure.rolling else "All are cordoned first"
    after = "none is replaced"
    if procedure.uncordon:
        after = "uncordoned after its drain"
    elif procedure.surge is not None:
        after = f"each is replaced by a new one, with a surge of {procedure.surge:,}"
    nodes = counted(sum(map(len, report.drain.waves)), "node")
    flags = [f"--{flag}" for flag in _KUBECTL_FLAGS if (param := report.params.get(f"drain-{flag}")) and param.value]
    command = " ".join(["kubectl drain", *flags])
    return f"Draining {nodes}, {procedure.parallel:,} at a time. {cordon}, and {after}. Each drain is as `{command}`."


def conclusion(report: DrainReport) -> str:
    drain, verdicts = report.drain, Counter(each.verdict for each in nodes_of(report).values())
    nodes, sentences = counted(verdicts.total(), "node"), ["The report is incomplete."] if report.errors else []
    if report.finishes:
        sentences.append(f"The drain finishes: {nodes} in {counted(len(drain.waves), 'wave')}.")
    elif verdicts["stuck"]:
        sentences.append(f"The drain does not finish: it is stuck on {verdicts['stuck']:,} of {nodes}.")
    else:
        sentences.append(f"It can't be decided whether {verdicts['undecided']:,} of {nodes} can be drained.")
    if drain.depends_on_order:
        sentences.append(
            f"This is not certain for {some_of(drain.depends_on_order)}: "
            "it depends on the order of the evictions, and on the nodes that the scheduler chooses."
        )
    if pending := sum("pending" in each.details for each in report.decisions):
        sentences.append(f"It leaves {counted(pending, 'pod')} without a node.")
    if verdicts["stuck"] or (report.finishes and drain.procedure.surge is not None):
        sentences.append(_surge_text(report))
    return " ".join(sentences)


def _surge_text(report: DrainReport) -> str:
    drain = report.drain
    if drain.least_surge is not None:
        start = "If each node is replaced, the" if drain.procedure.surge is None else "The"
        return f"{start} least surge that works is {drain.least_surge}."
    if drain.partial_surge is None:
        return "No surge helps."
    return f"With --surge {drain.partial_surge}, only these stay stuck: {some_of(drain.stuck_at_any_surge)}."


def _which(pods: Sequence[Decision], most: int) -> str:
    names = [f"{_name(each)} on {each.details['node']}" for each in pods]
    return f"{'Pod' if len(pods) == 1 else 'Pods'}: {some_of(names, most)}."


def _name(decision: Decision) -> str:
    return decision.subject.rpartition("/")[2]


def _place(decision: Decision) -> str:
    return str(decision.details.get("place", ""))
