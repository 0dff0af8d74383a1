"""Reads, once, every kind that the policies need."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import Raw

from scalegate.errors import InputError, Place, problem
from scalegate.extras import needing
from scalegate.progress import tracked
from scalegate.sources.live.messages import ApiError
from scalegate.sources.raw import Entry, Listing, RawObject, Unread
from scalegate_schemas.objects.autoscaling import PRIORITIES
from scalegate_schemas.objects.kinds import KINDS, Kind
from scalegate_schemas.objects.meta import Object

if TYPE_CHECKING:
    from scalegate.sources.live.client import ApiServer, Resource

_log = logging.getLogger("scalegate")

# Without these, nodes that must stay would look removable.
ESSENTIAL = frozenset({"Node", "Pod", "PodDisruptionBudget"})
_STATUS_NAME = "cluster-autoscaler-status"
_STATUS_FLAG = re.compile(rb'-status-config-map-name(?:[= ]|",\s*")([a-z0-9.-]+)')


@dataclass(frozen=True)
class LiveCluster:
    """A running cluster, as a source. With no argument it is kubectl's current context.

    `kubeconfig` defaults to $KUBECONFIG, then ~/.kube/config. `in_cluster` uses the service account of the pod that
    this runs in. It needs the extra scalegate[cluster].
    """

    context: str | None = None
    kubeconfig: str | os.PathLike[str] | None = None
    in_cluster: bool = False

    def entries(self) -> Iterator[Entry]:
        return _Reading(connect(self)).entries()

    def with_kinds(self, kinds: Iterable[tuple[str, str, str]]) -> "_WithCustomKinds":
        """A source that also lists these, each given as group, kind and plural, where the cluster serves them."""
        return _WithCustomKinds(self, [Kind(*each, Object) for each in kinds])


@dataclass(frozen=True)
class _WithCustomKinds:
    cluster: LiveCluster
    kinds: list[Kind]

    def entries(self) -> Iterator[Entry]:
        return _Reading(connect(self.cluster)).entries(self.kinds)


def connect(cluster: LiveCluster) -> "ApiServer":
    with needing("cluster"):
        from scalegate.sources.live.client import ApiServer
        from scalegate.sources.live.credentials import kubeconfig_credentials, pod_credentials
    if not cluster.in_cluster:
        return ApiServer(kubeconfig_credentials(os.fspath(cluster.kubeconfig or ""), cluster.context))
    if cluster.context or cluster.kubeconfig:
        raise problem("--in-cluster can't be combined with --context or --kubeconfig")
    return ApiServer(pod_credentials())


def field_selectors(kind: str, status_names: Iterable[str] = ()) -> list[str]:
    """Other ConfigMaps may have secrets, and other events are too many."""
    if kind == "ConfigMap":
        return [f"metadata.name={name}" for name in (*sorted({_STATUS_NAME, *status_names}), PRIORITIES)]
    return ["source=cluster-autoscaler", "source=karpenter"] if kind == "Event" else [""]


def status_name_in(pod: bytes | Raw) -> str | None:
    """That of the status ConfigMap, if the pod has the autoscaler's flag for it."""
    return named[1].decode() if (named := _STATUS_FLAG.search(pod)) else None


class _Reading:
    def __init__(self, server: "ApiServer") -> None:
        self._server, self._place = server, Place(server.url)
        self._status_names: set[str] = set()

    def entries(self, custom: Sequence[Kind] = ()) -> Iterator[Entry]:
        absent = []
        for kind in (*KINDS.values(), *custom):
            if kind.group == "scalegate":  # these are written in files
                continue
            try:
                if resource := self._server.discover(kind.group, kind.name):
                    yield from self._objects(resource)
                    yield Listing(resource.api_version, kind.name, complete=True)
                elif kind.name in ESSENTIAL:
                    raise problem(f"this server doesn't serve {_full_name(kind)}", self._place)
                elif kind not in custom:
                    absent.append(_full_name(kind))
            except ApiError as error:
                if error.status != HTTPStatus.FORBIDDEN or kind.name in ESSENTIAL:
                    raise self._failure(kind, error) from None
                yield Unread(self._place, f"{_full_name(kind)} were not read, as listing them is forbidden")
        if absent:
            _log.warning("note: not read, as this cluster doesn't serve them: %s", ", ".join(absent))

    def _objects(self, resource: "Resource") -> Iterator[RawObject]:
        for fields in field_selectors(resource.kind, self._status_names):
            pages = self._server.pages(resource, fields)
            try:
                first = next(pages)
            except ApiError as error:
                # Few clusters have this one, and a prediction that needs it says so.
                if error.status == HTTPStatus.FORBIDDEN and fields.endswith(PRIORITIES):
                    continue
                raise
            total = len(first.items or ()) + first.metadata.remaining_item_count
            items = (item for page in chain([first], pages) for item in page.items or ())
            for item in tracked(items, f"Reading {resource.plural}", total):
                if resource.kind == "Pod" and (name := status_name_in(item)):
                    self._status_names.add(name)
                yield RawObject(item, self._place, resource.api_version, resource.kind)

    def _failure(self, kind: Kind, error: ApiError) -> InputError:
        match error.status:
            case HTTPStatus.UNAUTHORIZED:
                cause, hint = "the server doesn't accept these credentials", "They may have expired: sign in again."
            case HTTPStatus.FORBIDDEN:
                cause, hint = str(error), "Every verdict needs them. deploy/reader.yaml grants all that is read."
            case _:
                cause, hint = str(error), "Does kubectl reach this cluster?"
        return problem(f"can't list {_full_name(kind)}: {cause}", self._place, hint)


def _full_name(kind: Kind) -> str:
    """As kubectl and RBAC errors spell it."""
    return f"{kind.plural}.{kind.group}" if kind.group else kind.plural
