"""Runs scalegate beside its peers on the same files, checks that they agree, and prints ratios."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import yaml

import scalegate as api
from benchmarks.cluster import NOW, Generator, Shape
from benchmarks.drain import drains
from benchmarks.jobs import job_costs
from benchmarks.karpenter import consolidating
from benchmarks.measure import SCRATCH, Cost, as_json, dump, measure, output, python, scalegate
from benchmarks.scale_up import with_pending_pods
from scalegate.api.settings import clock, library_for
from scalegate.decisions.pipeline import run_policies, start_run
from scalegate.sources.reader import read_cluster

PEERS = Path(__file__).parent / "peers"
_LOAD_YAML = "import gc, sys, yaml; gc.disable(); yaml.load(open(sys.argv[1], 'rb'), yaml.CSafeLoader)"
_IMPORTS = (
    "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'; import durable_rules_engine, msgspec, numpy, yaml, yaml_rs; "
    "from cel_expr_python import cel; from pydantic import BaseModel; type('Model', (BaseModel,), {})"
)


def compare(work: str, ours: Cost, peer: str, theirs: Cost, target: str) -> None:
    cpu, memory = ours.cpu / theirs.cpu, ours.megabytes / theirs.megabytes
    print(f"{work}\n  scalegate: {ours}\n  {peer}: {theirs}")
    print(f"  ratio: {cpu:.2f} of the CPU time, {memory:.2f} of the memory (target: {target})", flush=True)


def agree(ours: object, theirs: object, peer: str) -> None:
    if not ours or ours != theirs:
        raise SystemExit(f"scalegate and {peer} disagree")


def tenth(shape: Shape) -> Shape:
    return replace(shape, nodes=shape.nodes // 10)


@cache
def evaluating(shape: Shape) -> Cost:
    return as_json("evaluate", dump(shape))


def in_turns(*sides: Callable[[], Cost]) -> list[Cost]:
    """The best of three runs of each. They take turns, as a machine's speed drifts."""
    return list(map(min, zip(*([side() for side in sides] for _ in range(3)), strict=True)))


def eviction(shape: Shape) -> None:
    verdicts: dict[str, str] = {}

    def with_scalegate() -> Cost:
        cost, decisions = as_json("evaluate", dump(shape), "--only", "eviction"), json.loads(output())["decisions"]
        verdicts.update((it["subject"], it["reason" if it["verdict"] == "block" else "verdict"]) for it in decisions)
        return cost

    opa = "opa", "eval", "-f", "raw", "-d", PEERS / "eviction.rego", "-i", dump(shape), "data.eviction.verdicts"
    ours, theirs = in_turns(with_scalegate, lambda: measure(*opa))
    agree(verdicts, json.loads(output()), "OPA")
    compare(f"Eviction verdicts, {len(verdicts):,} pods", ours, "opa eval", theirs, "0.15 and 0.20")


def copies(shape: Shape) -> None:
    print("With replicas that are copies of each other:")
    eviction(replace(shape, alike=True))
    everything(replace(shape, alike=True))


def watch(shape: Shape) -> None:
    for size, rounds in ((shape, 3), (replace(shape, nodes=shape.nodes // 50), 200)):
        subprocess.run([sys.executable, "-m", "benchmarks.watch", dump(size), str(rounds)], check=True)


def everything(shape: Shape) -> None:
    load = "import json, sys; json.load(open(sys.argv[1]))"
    ours, theirs = in_turns(lambda: as_json("evaluate", dump(shape)), lambda: python(load, dump(shape)))
    compare("Every policy", ours, "json.load", theirs, "1.0 and 0.5")


def from_yaml(shape: Shape) -> None:
    small = python(_LOAD_YAML, dump(tenth(shape), "yaml"))
    reports = [api.evaluate(dump(tenth(shape), suffix), now=NOW) for suffix in ("yaml", "json")]
    agree(reports[0], reports[1], "itself, on YAML and on JSON,")
    ours, theirs = as_json("evaluate", dump(shape, "yaml")), Cost(*(10 * figure for figure in small))
    compare("Every policy, from YAML", ours, "PyYAML's C loader, 10 times a tenth", theirs, "0.20")


def answers(shape: Shape) -> None:
    compare("plan", as_json("plan", dump(shape)), "evaluate", evaluating(shape), "3")
    manifest = SCRATCH / "replicas.json"
    manifest.write_text(json.dumps(Generator(shape).workload("Deployment", "new", "many", replicas=2 * shape.nodes)))
    ours = as_json("fit", manifest, "--cluster", dump(shape))
    compare(f"fit of {2 * shape.nodes:,} replicas", ours, "evaluate", evaluating(shape), "3")


def can_drain(shape: Shape) -> None:
    for work, ours in drains(shape):
        compare(work, ours, "evaluate", evaluating(shape), "2")


def karpenter(shape: Shape) -> None:
    compare("Karpenter's nodes, 800 instance types", consolidating(shape), "evaluate", evaluating(shape), "3")


def nominated(shape: Shape) -> None:
    run = start_run(read_cluster(dump(replace(tenth(shape), nominated=2 * shape.nodes))), library_for(), clock(NOW))
    run_policies(run, ["nomination"])
    print(f"{len(run.decisions):,} nominated pods\n  scheduling checks: {run.scheduler.checks} (target: 0)")


def growth(shape: Shape) -> None:
    small = tenth(shape)
    grown = {"nodes": shape, "budgets": replace(small, budgets=10), "devices": replace(small, gpus=10 * small.gpus)}
    for what, larger in grown.items():
        compare(f"Ten times the {what}", evaluating(larger), f"at {small.nodes} nodes", evaluating(small), "12")
    overlays = []
    for name, verdict, group in (("eviction", "block", "pod"), ("scale-down", "keep", "node")):
        count = 9 * len(library_for().policies[name].rules)
        rules = [{"id": f"r{n}", "when": {f"{group}.labels.k{n}": "v"}, "verdict": verdict} for n in range(count)]
        changes = [{"add": rule, "before": "otherwise"} for rule in rules]
        overlays.append({"apiVersion": "scalegate/v1", "kind": "Overlay", "policy": name, "changes": changes})
    (SCRATCH / "rules.yaml").write_text(yaml.safe_dump_all(overlays))
    ours = as_json("evaluate", dump(small), "--policy", SCRATCH / "rules.yaml")
    compare("Ten times the rules", ours, f"at {small.nodes} nodes", evaluating(small), "12")


def jobs(shape: Shape) -> None:
    for work, large, small in job_costs(shape.nodes // 10):
        compare(work, large, f"at {shape.nodes // 100} nodes", small, "12")


def check(shape: Shape) -> None:
    generator, chart = Generator(shape), SCRATCH / "chart.yaml"
    workloads = [generator.workload("Deployment", "shop", f"service-{number}", replicas=3) for number in range(8)]
    for workload in workloads[::3]:
        workload["spec"]["template"]["spec"]["volumes"].append({"name": "scratch", "emptyDir": {}})
    chart.write_text(yaml.safe_dump_all(json.loads(json.dumps(workloads))))
    ours = scalegate("check", chart, "--output", "json", repeats=7)
    blocked = {
        each["subject"].split("/")[2] for each in json.loads(output())["decisions"] if each["verdict"] == "block"
    }
    compare("check on one chart", ours, "importing our dependencies", python(_IMPORTS, repeats=7), "2")
    peers = {
        "conftest": ("conftest", "test", "--policy", PEERS / "local_storage.rego", chart),
        "Kyverno's CLI": ("kyverno", "apply", PEERS / "local_storage.kyverno.yaml", "--resource", chart),
    }
    for peer, command in peers.items():
        theirs = measure(*command, repeats=7)
        agree(blocked, set(re.findall(r"service-\d", output())), peer)
        compare("check on one chart", ours, peer, theirs, "none")


def proofs(shape: Shape) -> None:
    print(f"policy lint\n  {scalegate('policy', 'lint', 'policies', repeats=3)} (target: 2 s)")
    print(f"policy diff\n  {scalegate('policy', 'diff', 'default', 'upstream', repeats=3)} (target: 2 s)")


def scale_up(shape: Shape) -> None:
    ours, without = with_pending_pods(shape)
    compare(f"evaluate with {2 * shape.nodes:,} more pending pods", ours, "without them", without, "2")


BENCHMARKS: dict[str, Callable[[Shape], None]] = {
    each.__name__: each
    for each in (
        eviction,
        everything,
        copies,
        watch,
        from_yaml,
        answers,
        can_drain,
        karpenter,
        nominated,
        scale_up,
        growth,
        jobs,
        check,
        proofs,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000, help="at least 300")
    parser.add_argument("--only", action="append", choices=BENCHMARKS)
    options = parser.parse_args()
    SCRATCH.mkdir(exist_ok=True)
    for name in options.only or BENCHMARKS:
        evaluating.cache_clear()  # A machine's speed drifts, so both sides of a ratio are measured close together.
        BENCHMARKS[name](Shape(options.nodes))
