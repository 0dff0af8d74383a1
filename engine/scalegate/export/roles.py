"""Copies a value by its shape. What a shape doesn't name is left out, so a field that is new to us never leaks."""

import re
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any, TypeAlias

from scalegate.discovery.cloud_groups import SCALE_SET_ID
from scalegate.export.names import Names
from scalegate.rules.left_out import LEFT_OUT
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.pods import PORTABLE_VOLUMES

Role = Callable[[Any, Names], Any]
Shape: TypeAlias = "Mapping[str, Shape] | list[Shape] | Role"
"""The fields to keep of a mapping, the one shape of a list's items, or a function that copies the value."""

_GROUPS = frozenset(group for each in KINDS.values() for group in (each.group, *each.other_groups))


def copy(shape: Shape, value: Any, names: Names) -> Any:
    if value is None:
        return None
    if callable(shape):
        return shape(value, names)
    if isinstance(shape, list):
        return [copy(shape[0], item, names) for item in value] if isinstance(value, list) else emptied(value)
    if isinstance(value, dict):
        return {key: copy(shape[key], item, names) for key, item in value.items() if key in shape}
    return emptied(value)


def emptied(value: object) -> object:
    """A value of the wrong type keeps its type, so that the object stays malformed, and loses its content."""
    return "?" if isinstance(value, str) else type(value)()


def plain(value: Any, names: Names) -> Any:
    """A number, a time, or one of Kubernetes' own words."""
    return emptied(value) if isinstance(value, dict | list) else value


def string(change: Callable[[Names, str], str]) -> Role:
    return lambda value, names: change(names, value) if isinstance(value, str) else plain(value, names)


def mapping(entry: Callable[[str, Any, Names], tuple[str, Any] | None]) -> Role:
    """For a mapping with free keys. `entry` gives None for one that is left out."""

    def role(value: Any, names: Names) -> Any:
        if not isinstance(value, dict):
            return emptied(value)
        return dict(filter(None, (entry(key, item, names) for key, item in value.items())))

    return role


def keyed(key_role: Role, shape: Shape) -> Role:
    return mapping(lambda key, item, names: (key_role(key, names), copy(shape, item, names)))


name = string(lambda names, text: names.text(text))
cloud_group = string(lambda names, text: names.cloud_group(text))
uid = string(lambda names, text: names.uid(text))
attribute = string(lambda names, text: names.attribute(text))
selector = string(lambda names, text: names.selector(text))
address = string(lambda names, text: text if text == "0.0.0.0" else names.text(text))
kind = string(lambda names, text: text if text in KINDS else names.text(text))
api_version = string(lambda names, text: text if text.rpartition("/")[0] in _GROUPS else names.text(text))
resource = string(lambda names, text: names.text(text) if "/" in text else text)
resources = keyed(resource, plain)


def _digest(machine: str) -> str:
    saved_before = re.fullmatch("0[0-9]{20}", machine)
    return machine if saved_before else f"0{int.from_bytes(sha256(machine.encode()).digest()[:8]):020}"


def _provider_id(names: Names, text: str) -> str:
    """Which cloud it is, Azure's scale set, and a digest by which other objects name the machine. No account."""
    digest = _digest(text.rpartition("/")[2])
    if scale_set := SCALE_SET_ID.fullmatch(text):
        return f"azure:///virtualMachineScaleSets/{names.cloud_group(scale_set[1])}/virtualMachines/{digest}"
    return f"{text.partition('://')[0]}:///{digest}" if "://" in text else ""


provider = string(_provider_id)
machine = string(lambda names, text: _digest(text))


def _quota_key(names: Names, key: str) -> str:
    """Such as requests.example.com/gpu, count/pods or gold.storageclass.storage.k8s.io/requests.storage."""
    if of_class := re.fullmatch(r"(.*)(\.(?:deviceclass\.resource|storageclass\.storage)\.k8s\.io/.*)", key):
        return names.text(of_class[1]) + of_class[2]
    prefix = "requests." if key.startswith("requests.") else ""
    return key if key == "count/pods" else prefix + str(resource(key.removeprefix(prefix), names))


quota = keyed(string(_quota_key), plain)


def _label(key: str, value: Any, names: Names) -> tuple[str, Any]:
    return names.text(key), names.label_value(key, value) if isinstance(value, str) else plain(value, names)


def _annotation(key: str, value: Any, names: Names) -> tuple[str, Any] | None:
    if "last-applied" in key:
        return None
    if isinstance(value, str) and value and (value == LEFT_OUT or not names.keeps_annotation(key)):
        return names.text(key), LEFT_OUT
    return _label(key, value, names)


labels, annotations = mapping(_label), mapping(_annotation)


def requirement(value: Any, names: Names) -> Any:
    """One of a selector's matchExpressions."""

    def label_value(names: Names, text: str) -> str:
        return names.label_value(
            str(value.get("key")), text, compared=value.get("operator") in ("Gt", "Lt", "Gte", "Lte")
        )

    return copy({"key": name, "operator": plain, "values": [string(label_value)], "minValues": plain}, value, names)


def taint(value: Any, names: Names) -> Any:
    """Or a toleration."""
    key = string(lambda names, text: names.taint_key(text))
    taint_value = string(lambda names, text: names.label_value(str(value.get("key")), text))
    rest = dict.fromkeys(("operator", "effect", "timeAdded", "tolerationSeconds"), plain)
    return copy({"key": key, "value": taint_value, **rest}, value, names)


def volumes(value: Any, names: Names) -> Any:
    """Of a volume's source only its type is kept, with the claim that it names. Those that tie no pod go whole."""

    def source(key: str, item: Any, names: Names) -> tuple[str, Any]:
        return key, copy(name if key == "name" else {"medium": plain, "claimName": name}, item, names)

    def is_portable(volume: object) -> bool:
        return isinstance(volume, dict) and any(volume.get(key) is not None for key in PORTABLE_VOLUMES)

    kept = [each for each in value if not is_portable(each)] if isinstance(value, list) else value
    return copy([mapping(source)], kept, names)
