"""The answer of `fit`, for a person."""

from collections import defaultdict
from typing import TextIO

from scalegate.reports.answers import begin, finish, per_node, shortened, write_outlooks
from scalegate.reports.notices import write_unchecked
from scalegate.reports.scale_up import write_refusal_fixes, write_scale_up
from scalegate.reports.terminal import Style, Terminal
from scalegate.wording import counted, nodes_refused
from scalegate_schemas.answers.fit import Fit, JobStart, QueueUse, Start, WorkloadFit
from scalegate_schemas.scale_up import ScaleUp

_STYLES: dict[Start, Style] = {"now": "good", "never": "bad"}
_STARTS: dict[Start, str] = {
    "now": "starts now",
    "by-preemption": "starts only by preemption",
    "after-scale-up": "starts after a scale-up",
    "later": "has to wait",
    "unknown": "may or may not start",
    "never": "never starts",
}


def write_fit(fit: Fit, out: TextIO, everything: bool = False) -> None:
    terminal, most = begin(fit, out, everything)
    terminal.paragraph(_answer(fit), _STYLES.get(fit.start, "warn"))
    if fit.scale_up and _uses_starting_nodes(fit, fit.scale_up):
        terminal.paragraph(
            "Nodes that are already starting take some of the pods, so fewer new ones are needed.", indent=2
        )
    by_subject = defaultdict(list)
    for workload in fit.workloads:
        by_subject[workload.subject].append(workload)
    for job in fit.jobs:
        if len(fit.jobs) > 1 and (job.suspended or (job.start, job.size) != ("now", job.wanted)):
            terminal.line()
            terminal.paragraph(_sentence(job, None), _STYLES.get(job.start, "warn"))
        _write_notes(terminal, job, most)
        for workload in (each for subject in job.workloads for each in by_subject[subject]):
            terminal.line()
            _write_workload(terminal, workload, most)
    if fit.scale_up:
        write_scale_up(terminal, fit.scale_up, most, with_causes=not any(each.groups for each in fit.workloads))
    finish(terminal, fit, most)


def _uses_starting_nodes(fit: Fit, scale_up: ScaleUp) -> bool:
    on_ready_nodes = sum(each.room - each.fit for each in fit.workloads)
    return len(scale_up.need_no_node) > on_ready_nodes and any(each.add for each in scale_up.groups)


def _answer(fit: Fit) -> str:
    if [job.start for job in fit.jobs] == [fit.start]:
        return _sentence(fit.jobs[0], fit.scale_up)
    worst = [job.subject for job in fit.jobs if job.start == fit.start]
    if not worst:
        return "The answer is not known, as a workload was skipped."
    if fit.start in ("now", "after-scale-up"):
        when = "now" if fit.start == "now" else _after(fit.scale_up)
        resumed = ", if you resume those that are suspended" if any(job.suspended for job in fit.jobs) else ""
        return f"All {len(fit.jobs):,} workloads start {when}{resumed}."
    return f"Not all workloads start now. {worst[0]} {_STARTS[fit.start]}."


def _sentence(job: JobStart, scale_up: ScaleUp | None) -> str:
    when = f"starts {_after(scale_up)}" if job.start == "after-scale-up" and scale_up else _STARTS[job.start]
    if job.start == "never" and job.meanwhile:
        when = "never has all of its pods"
    size = f", with {job.size:,} of its {job.wanted:,} pods" if 0 < job.size < job.wanted else ""
    subject = f"{job.subject} is suspended. If you resume it, it" if job.suspended else job.subject
    return f"{subject} {when}{size}{': ' if job.causes else ''}{'; '.join(job.causes)}."


def _after(scale_up: ScaleUp | None) -> str:
    growing = [each for each in scale_up.groups if each.add] if scale_up else []
    if not growing:
        return "once the nodes that are starting are ready"
    nodes = " and ".join(f"{counted(each.add, 'new node')} in {each.decision.subject}" for each in growing)
    costs = [each.hourly_cost for each in growing if each.hourly_cost is not None]
    return f"after {nodes}" + (f", at {sum(costs):,.2f} an hour" if len(costs) == len(growing) else "")


def _write_notes(terminal: Terminal, job: JobStart, most: int | None) -> None:
    if job.victims:
        victims = f"{counted(len(job.victims), 'pod')} of lower priority"
        terminal.paragraph(f"It preempts {victims}, such as {shortened(job.victims, most)}.", indent=2)
    if job.gang and job.start != "now" and job.wanted > 1:
        terminal.paragraph(f"{job.subject} is a gang: {job.minimum:,} pods must start together.", indent=2)
    if job.queue and job.queue.flavors:
        terminal.paragraph(_admission(job.subject, job.queue), indent=2)


def _admission(subject: str, queue: QueueUse) -> str:
    text = f"Kueue admits {subject} in the ClusterQueue {queue.cluster_queue}, on {', '.join(queue.flavors)}."
    borrows = f" It borrows {', '.join(queue.borrows)} from the cohort {queue.cohort}, which may take that back."
    return text + borrows if queue.borrows else text


def _write_workload(terminal: Terminal, each: WorkloadFit, most: int | None) -> None:
    style: Style = "good" if each.fit == each.wanted else "warn" if each.fit else "bad"
    title = f"{each.subject}, pod set {each.pod_set}" if each.pod_set else each.subject
    terminal.line((title, "bold"), "  ", (f"{each.fit:,} of {each.wanted:,} fit now", style))
    lines = [
        each.nodes and f"On {per_node(each.nodes, most)}.",
        each.room > each.fit and f"There is room for {each.room:,}, which can't run without the others.",
        (each.largest or 0) > each.fit and f"It could grow to {each.largest:,} on the ready nodes.",
        each.replaces and f"They replace the {counted(each.replaces, 'pod')} that it has now.",
        each.alone > each.fit and f"Without the other workloads, {each.alone:,} would fit.",
        each.decision and not each.undecided and f"{each.decision.message} {each.decision.fix}".strip(),
        each.wanted > each.admitted
        and not each.decision
        and f"Not admitted: {counted(each.wanted - each.admitted, 'pod')}.",
    ]
    for line in filter(None, lines):
        terminal.paragraph(str(line), indent=2)
    rest = each.admitted - each.room
    if each.undecided:
        terminal.paragraph(f"The rest can't be decided: {each.undecided}.", "warn", indent=2)
    elif rest:
        limits = "; ".join(nodes_refused(limit.nodes, limit.text) for limit in each.limits)
        pods = f"{counted(rest, 'pod')} {'does' if rest == 1 else 'do'} not fit"
        terminal.paragraph(f"{pods}: {limits or 'there is no ready node to try'}.", indent=2)
        for detail in dict.fromkeys(limit.detail for limit in each.limits if limit.detail):
            terminal.paragraph(detail, indent=2)
        write_refusal_fixes(terminal, (limit.fix for limit in each.limits), indent=2)
    write_unchecked(terminal, each.unchecked, indent=2)
    write_outlooks(terminal, each.groups, rest, most)
