"""Why one subject got its verdict."""

from collections.abc import Iterable
from datetime import datetime

from scalegate.api.evaluate import read_run
from scalegate.api.settings import Names, ParamValues, Paths
from scalegate.collector import collecting_rarely
from scalegate.snapshot.names import find_subject
from scalegate.sources.reader import Source
from scalegate.verbs.explain.explain import explain_subject
from scalegate_schemas.answers.explanation import Explanation


@collecting_rarely()
def explain(
    subject: str,
    sources: Source | Iterable[Source],
    *,
    namespace: str | None = None,
    policies: Paths = (),
    profiles: Names = (),
    params: ParamValues | None = None,
    now: datetime | str | None = None,
) -> Explanation:
    """Explain a node, pod, workload or ProvisioningRequest, named as for kubectl: `node/x`, `deploy/x`.

    Raises `InputError` if the input can't be used, or if the name fits no object or several.
    """
    run = read_run(sources, policies, profiles, params, now, keep_raw=True)
    return explain_subject(run, find_subject(subject, namespace, run.cluster))
