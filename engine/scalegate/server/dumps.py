"""A dump in place of the watch cache, for trying the webhook out."""

from collections.abc import Sequence

import msgspec
from pydantic import ValidationError

from scalegate.errors import InputError, Problem, describe_invalid, problem
from scalegate.gate.kinds import WorkloadKinds
from scalegate.server.held import CACHED_KINDS, Held, hold
from scalegate.server.index import Index
from scalegate.sources.reader import Source, read_cluster


def fill_from_dumps(index: Index, sources: Sequence[Source], custom: WorkloadKinds) -> None:
    inventory, cached = read_cluster(sources, keep_raw=True), {kind.name for kind in CACHED_KINDS}
    if broken := [each for each in inventory.malformed if each.kind in cached]:
        raise InputError(*(Problem(each.place, f"{each.subject}: {each.cause}") for each in broken))
    objects = inventory.objects.items()
    index.replace((), (Held(item, inventory.raw[name]) for name, item in objects if item.kind in cached))
    for raw in inventory.others:
        data = {**msgspec.json.decode(raw.json), "apiVersion": raw.api_version, "kind": raw.kind}
        try:
            index.replace((), hold(data, custom))
        except ValidationError as error:
            raise problem(f"{raw.kind}: {describe_invalid(error.errors()[0])}", raw.place) from None
