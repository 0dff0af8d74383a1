"""Scalegate's own documents, for tests."""


def document(kind, **body):
    return {"apiVersion": "scalegate/v1", "kind": kind, **body}


def overlay(*changes, policy="eviction", **body):
    return document("Overlay", policy=policy, changes=list(changes), **body)


def add(when, verdict="block", name="mine", **where):
    """First, unless `before` or `after` says where."""
    return {
        "add": {"id": name, "when": when, "verdict": verdict, "reason": "Mine"},
        **(where or {"before": "mirror-pod"}),
    }


def typed_rule(when, rest="verdict: block"):
    """As a person would type it. The condition is on line 7."""
    return (
        "apiVersion: scalegate/v1\nkind: Overlay\npolicy: eviction\nchanges:\n"
        f"  - add:\n      id: mine\n      when: {when}\n      {rest}\n    before: mirror-pod\n"
    )
