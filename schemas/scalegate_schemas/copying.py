"""The one way to copy a model, and to make its copies small."""

from functools import cache, cached_property
from typing import Any, TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

_set_values, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)


def copied(model: M, /, **changes: Any) -> M:
    """Unlike `model_copy`, it leaves out cached values such as a spec's requests, and takes a third of the time."""
    values, fields = model.__dict__ | changes, model.__pydantic_fields__
    if len(values) != len(fields):
        values = {key: values[key] if key in values else getattr(model, key) for key in fields}
    return with_values(model, values)


def with_values(model: M, values: dict[str, Any]) -> M:
    """Another of its class, which takes over `values` unchecked. They may include cached ones."""
    copy = object.__new__(type(model))
    _set_values(copy, values)
    _set_given(copy, model.__pydantic_fields_set__)
    _set_extra(copy, None)
    _set_private(copy, None)
    return copy


def compact(model: M) -> M:
    """An equal model, whose copies take a third of the memory: like plain instances, they share their fields' names."""
    plain, copy = _plain_class(type(model))(), copied(model)
    for name, value in copy.__dict__.items():
        setattr(plain, name, value)
    _set_values(copy, plain.__dict__)
    return copy


@cache
def _plain_class(model: type[BaseModel]) -> type:
    """Its first instance makes room for the cached values too."""
    plain = type(model.__name__, (), {})
    cached = (
        name for base in model.__mro__ for name, member in vars(base).items() if isinstance(member, cached_property)
    )
    first = plain()
    for name in (*model.model_fields, *cached):
        setattr(first, name, None)
    for _ in range(30):  # CPython gives that many instances spare room, which every copy would keep.
        plain()
    return plain
