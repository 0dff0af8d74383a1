"""What the gate's tests share."""

from pathlib import Path

from scalegate.api.check import check
from tests.builders import CA, NOW, obj, workload

EXAMPLES = Path(__file__).parents[2] / "examples"
SCRATCH = [{"name": "scratch", "emptyDir": {}}]
SAFE, PINNED = ({CA + "safe-to-evict": value} for value in ("true", "false"))
WEB = {"app": "web"}


def web(replicas=1, **spec):
    return workload("Deployment", "web", replicas, **spec)


def scaler(kind="HorizontalPodAutoscaler", target="web", **spec):
    version = "autoscaling/v2" if kind == "HorizontalPodAutoscaler" else "keda.sh/v1alpha1"
    return obj(version, kind, target, spec={"scaleTargetRef": {"name": target}, **spec})


def checked(sources, **options):
    return check(sources, now=NOW, **options)


def decided(report, policy="gate"):
    return {each.subject.rpartition("/")[2]: each for each in report.decisions if each.policy == policy}


def severities(sources, **options):
    """The gate's verdict and reason, by the subject's name."""
    report = checked(sources, **options)
    assert report.errors == []
    return {name: (each.verdict, each.reason) for name, each in decided(report).items()}


def codes(report):
    return sorted(each.code for each in report.warnings)
