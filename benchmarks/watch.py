"""A round of `watch` against `evaluate` of the dump, and its memory over many rounds with churn."""

import gc
import json
import logging
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scalegate import InputError, LiveCluster, evaluate
from scalegate.api.watch import Watch
from scalegate.collector import RARELY
from tests.sources.fake_api import FakeApi

NOW = "2026-06-01T12:00:00Z"


def measure(dump: Path, rounds: int) -> None:
    """Each round follows a change to one pod in a hundred. Times are this thread's, as the API server is here too."""
    gc.set_threshold(RARELY)
    start = time.thread_time()
    evaluate(dump, now=NOW)
    whole, items = time.thread_time() - start, json.loads(dump.read_bytes())["items"]
    pods, seconds, memory = [each for each in items if each["kind"] == "Pod"], [], []
    with FakeApi(items) as api, TemporaryDirectory() as folder:
        watch = Watch([LiveCluster(kubeconfig=api.kubeconfig(Path(folder, "config")))], dict, now=NOW)
        while not watch.last:
            try:
                watch.evaluate()
            except InputError:
                time.sleep(1)
        for number in range(rounds):
            for at in range(number % 100, len(pods), 100):
                pods[at] = _replaced(api, pods[at], f"{number}-{at}")
            api._history.clear()  # which would grow for ever
            time.sleep(0.2)
            start = time.thread_time()
            watch.evaluate()
            gc.collect()
            seconds.append(time.thread_time() - start)
            memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        logging.disable()  # The API server now goes away, and every watcher would say so.
    mean = sum(seconds) / rounds
    print(f"watch, {rounds} rounds on {dump.name}\n  a round: {mean:.2f} s, {mean / whole:.2f} of evaluate")
    print(f"  peak memory at the end: {memory[-1] / memory[rounds // 2]:.2f} of that halfway")


def _replaced(api: Any, pod: dict[str, Any], mark: str) -> dict[str, Any]:
    metadata = {**pod["metadata"], "name": f"new-{mark}", "labels": {**pod["metadata"].get("labels", {}), "run": mark}}
    api.delete(pod)
    api.put(new := {**pod, "metadata": metadata})
    return new


if __name__ == "__main__":
    measure(Path(sys.argv[1]), int(sys.argv[2]))
