"""Checks a mapping from a recipe or the command line against the types of the settings that it fills."""

import contextlib
import dataclasses
import enum
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from ..models.suggestions import unknown_name

_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}
_TRUTHS = {"true": True, "false": False, "yes": True, "no": False}


def field_types(cls: type) -> dict[str, Any]:
    return {field.name: field.type for field in dataclasses.fields(cls) if field.init}


def checked(values: object, expected: Mapping[str, Any], section: str) -> dict[str, Any]:
    """Refuse unknown keys and wrong types. Text is read as a number where one is expected: to YAML, 1e-4 is text."""
    if not isinstance(values, Mapping):
        raise ValueError(f"{section} must be a mapping of 'key: value' lines, not {values!r}.")
    for key in values:
        if key not in expected:
            raise ValueError(unknown_name(f"{section} key", key, expected))
    return {key: _converted(value, expected[key], f"{key} in {section}") for key, value in values.items()}


def _converted(value: Any, annotation: Any, name: str) -> Any:
    is_union = typing.get_origin(annotation) in (types.UnionType, typing.Union)
    kinds = [typing.get_origin(kind) or kind for kind in (typing.get_args(annotation) if is_union else [annotation])]
    kinds = [list if kind is Sequence else kind for kind in kinds]
    if type(value) in kinds or not any(kind in _WORDS for kind in kinds):
        return value
    if type(value) is int and float in kinds:
        return value
    if type(value) is tuple and list in kinds:
        return list(value)
    if type(value) is int and str in kinds and int not in kinds:
        return str(value)
    # YAML reads the strategy `no` as false.
    if value is False and any(isinstance(kind, type) and issubclass(kind, enum.Enum) for kind in kinds):
        return "no"
    if isinstance(value, str):
        if bool in kinds and value.lower() in _TRUTHS:
            return _TRUTHS[value.lower()]
        if dict in kinds:
            with contextlib.suppress(yaml.YAMLError):
                if isinstance(mapping := yaml.safe_load(value), dict):
                    return mapping
        if list in kinds:
            return [item.strip() for item in value.split(",") if item.strip()]
        for kind in (kind for kind in (int, float) if kind in kinds):
            with contextlib.suppress(ValueError):
                return kind(value)
    raise ValueError(
        f"{name} is {value!r}; it must be {' or '.join(_WORDS[kind] for kind in kinds if kind in _WORDS)}."
    )
