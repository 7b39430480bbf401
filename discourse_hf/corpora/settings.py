"""This module checks a mapping from a recipe or the command line against the types of the settings that it fills."""

import contextlib
import dataclasses
import enum
import types
import typing
from collections.abc import Mapping, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ..models.errors import UserError
from ..models.suggestions import unknown_name

_TYPE_DESCRIPTIONS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}


def field_types(cls: type) -> dict[str, object]:
    """Return the type of each field that a dataclass's constructor takes."""
    return {field.name: field.type for field in dataclasses.fields(cls) if field.init}


def checked(values: object, expected: Mapping[str, object], section: str) -> dict[str, Any]:
    """Return the values converted to their `expected` types, and refuse unknown keys and wrong types.

    Text is read as a number where one is expected, because YAML reads 1e-4 as text.

    The caller passes the result to the constructor that `expected` describes, so its values have no static type.
    """
    if not isinstance(values, Mapping):
        raise UserError(f"{section} must be a mapping of 'key: value' lines, not {values!r}.")
    for key in values:
        if key not in expected:
            raise UserError(unknown_name(f"{section} key", key, expected))
    return {key: _convert(value, expected[key], f"{key} in {section}") for key, value in values.items()}


def _convert(value: object, annotation: object, name: str) -> object:
    """Convert one value to the type of its annotation, or raise `UserError`.

    The items of a list or a mapping are checked where they are used, with the names that are valid there.
    """
    is_union = typing.get_origin(annotation) in (types.UnionType, typing.Union)
    members = typing.get_args(annotation) if is_union else (annotation,)
    kinds = [typing.get_origin(member) or member for member in members]
    kinds = [list if kind is Sequence else kind for kind in kinds]
    if not (words := [_TYPE_DESCRIPTIONS[kind] for kind in kinds if kind in _TYPE_DESCRIPTIONS]):
        return value
    intended = _restore_type(value, kinds)
    try:
        # Only text is converted, so `true` is refused as a number and 2.5 as a count.
        valid = _adapter(*kinds).validate_python(intended, strict=not isinstance(intended, str))
    except ValidationError:
        raise UserError(f"{name} is {value!r}; it must be {' or '.join(words)}.") from None
    return intended if valid == intended else valid


@cache
def _adapter(*kinds: type) -> TypeAdapter[object]:
    return TypeAdapter(reduce(or_, kinds), config=ConfigDict(arbitrary_types_allowed=True))


def _restore_type(value: object, kinds: Sequence[type]) -> object:
    """Return the value that the user meant, where YAML or the command line gave it another type."""
    if type(value) in kinds:
        return value
    if type(value) is tuple:
        return list(value)
    if type(value) is int and str in kinds and not {int, float} & set(kinds):
        return str(value)
    # YAML reads the strategy `no` as false.
    if value is False and any(isinstance(kind, type) and issubclass(kind, enum.Enum) for kind in kinds):
        return "no"
    if isinstance(value, str) and dict in kinds:
        with contextlib.suppress(yaml.YAMLError):
            if isinstance(mapping := yaml.safe_load(value), dict):
                return mapping
    if isinstance(value, str) and list in kinds:
        return [item.strip() for item in value.split(",") if item.strip()]
    return value
