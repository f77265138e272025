"""Turns TOML values into resources, led by the resources' own types.

msgspec alone would validate them, but it names no table in its errors and suggests nothing.
"""

import math
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect, structs

from summons_cli.config.faults import Fault, Key, hint, require_known, spelled
from summons_cli.config.sources import Sources
from summons_core.secret import Secret

_TOML_INTEGERS = range(-(2**63), 2**63)


def convert(value: object, kind: inspect.Type, key: Key, sources: Sources) -> Any:
    if isinstance(value, int) and value not in _TOML_INTEGERS:
        raise Fault(key, "is too large a number")
    match kind:
        case inspect.Metadata():
            return convert(value, kind.type, key, sources)
        case inspect.UnionType():
            return convert(value, _member(value, kind, key), key, sources)
        case inspect.StructType():
            return _struct(_table(value, key), kind, key, sources)
        case inspect.DictType():
            return {
                _text(name, (*key, name)): convert(item, kind.value_type, (*key, name), sources)
                for name, item in _table(value, key).items()
            }
        case inspect.VarTupleType():
            items = _list(value, kind.item_type, key)
            return _tuple(items, [kind.item_type] * len(items), key, sources)
        case inspect.TupleType():
            if not isinstance(value, list) or len(value) != len(kind.item_types):
                raise Fault(key, f"must be a list of {len(kind.item_types)} values")
            return _tuple(value, kind.item_types, key, sources)
        case inspect.CustomType() if kind.cls is Secret:
            return sources.secret(key, _text(value, key))
        case _:
            return _scalar(value, kind, key)


def _scalar(value: object, kind: inspect.Type, key: Key) -> object:
    match kind:
        case inspect.StrType():
            return _text(value, key)
        case inspect.LiteralType():
            require_known(key, _text(value, key), list(map(str, kind.values)), "value")
        case inspect.BoolType() if type(value) is not bool:
            raise Fault(key, "must be true or false, without quotes")
        case inspect.IntType() if type(value) is not int:
            raise Fault(key, "must be a whole number, without quotes")
        case inspect.FloatType() if type(value) not in (int, float):
            raise Fault(key, "must be a number, without quotes")
    if isinstance(value, float) and not math.isfinite(value):
        raise Fault(key, "must be a finite number")
    return value


def _text(value: object, key: Key) -> str:
    if type(value) not in (str, int):
        raise Fault(key, "must be text in quotes")
    if "\0" in str(value):
        raise Fault(key, "must not hold a NUL character")
    return str(value)


def _table(value: object, key: Key) -> dict[str, object]:
    if not isinstance(value, dict):
        raise Fault(key, "must be a table; is a [section.NAME] line missing or misspelt?")
    return value


def _list(value: object, item_kind: inspect.Type, key: Key) -> Sequence[object]:
    if isinstance(value, list):
        return value
    if isinstance(item_kind, inspect.StructType):
        raise Fault(key, f"must be a list of tables; start each with [[{spelled(key)}]]")
    return [value]


def _tuple(
    items: Sequence[object], kinds: Sequence[inspect.Type], key: Key, sources: Sources
) -> tuple[object, ...]:
    return tuple(
        convert(item, kinds[index], (*key, index), sources) for index, item in enumerate(items)
    )


def _member(value: object, union: inspect.UnionType, key: Key) -> inspect.Type:
    """The member of a union that the value is meant to be. TOML has no null."""
    members = [kind for kind in union.types if not isinstance(kind, inspect.NoneType)]
    if len(members) == 1:
        return members[0]
    tagged = {str(kind.tag): kind for kind in members if isinstance(kind, inspect.StructType)}
    if not tagged:
        return inspect.AnyType()
    table = _table(value, key)
    tag_field = str(next(iter(tagged.values())).tag_field)
    tag_key = (*key, tag_field)
    if tag_field not in table:
        _refuse_unknown(table, sorted({n for kind in tagged.values() for n in _keys(kind)}), key)
        raise Fault(tag_key, f"is required{hint('', tagged)}")
    tag = _text(table[tag_field], tag_key)
    require_known(tag_key, tag, tagged, tag_field)
    return tagged[tag]


def _keys(kind: inspect.StructType) -> list[str]:
    names = [field.encode_name for field in kind.fields]
    return [kind.tag_field, *names] if kind.tag_field else names


def _refuse_unknown(table: dict[str, object], known: Collection[str], key: Key) -> None:
    for name in table:
        if name not in known:
            raise Fault((*key, name), f"is not a known key{hint(name, known)}")


def _struct(
    table: dict[str, object], kind: inspect.StructType, key: Key, sources: Sources
) -> object:
    _refuse_unknown(table, _keys(kind), key)
    values = {}
    for field in kind.fields:
        field_key = (*key, field.encode_name)
        if field.encode_name in table:
            value = convert(table[field.encode_name], field.type, field_key, sources)
            values[field.name] = _constrained(value, _annotations(kind.cls)[field.name], field_key)
        elif field.required:
            raise Fault(field_key, "is required")
    return kind.cls(**values)


@cache
def _annotations(cls: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in structs.fields(cls)}


def _constrained(value: object, annotation: Any, key: Key) -> object:
    """msgspec has the last word, which covers bounds, lengths and types not known above."""
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        if value == ():
            raise Fault(key, "must not be empty") from None
        reason = str(error).partition(" - at ")[0].replace("`", "").replace("Expected", "expected")
        raise Fault(key, f"is not valid: {reason}") from None
