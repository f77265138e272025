"""Checks JSON against the published Bot API, where a copy of that lies beside the checkout."""

import gzip
import json
from functools import cache

from tests.standins.specs import SPECS

FILE = SPECS / "telegram-bot-api.json.gz"

_SCALARS = {"Integer": int, "String": str, "Boolean": bool, "Float": float, "InputFile": bytes}


@cache
def _spec():
    return json.loads(gzip.decompress(FILE.read_bytes())) if FILE.exists() else None


def request_faults(method, parameters):
    return _field_faults(method, _spec()["methods"][method], parameters) if _spec() else []


def result_faults(method, result):
    return _faults(f"{method}()", _spec()["methods"][method]["returns"], result) if _spec() else []


def update_faults(update):
    return _faults("update", ["Update"], update) if _spec() else []


def _faults(path, types, value):
    return min((_type_faults(path, name, value) for name in types), key=len)


def _type_faults(path, name, value):
    item = name.removeprefix("Array of ")
    if not isinstance(value, list if item != name else _SCALARS.get(name, dict)):
        return [f"{path} is not {name}"]
    if item != name:
        return [fault for each in value for fault in _faults(f"{path}[]", [item], each)]
    if name in _SCALARS:
        return []
    described = _spec()["types"][name]
    if "subtypes" in described:
        return _faults(path, described["subtypes"], value)
    return _field_faults(path, described, value)


def _field_faults(path, described, value):
    fields = {field["name"]: field for field in described.get("fields", ())}
    faults = [f"{path}.{name} is unknown" for name in value.keys() - fields.keys()]
    for name, field in fields.items():
        if name in value:
            faults += _faults(f"{path}.{name}", field["types"], value[name])
        elif field["required"]:
            faults.append(f"{path}.{name} is missing")
    return faults
