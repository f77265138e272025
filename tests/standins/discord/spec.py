"""Checks JSON against Discord's OpenAPI document, where a copy lies beside the checkout."""

import gzip
import json
from functools import cache

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from tests.standins.specs import SPECS

FILE = SPECS / "discord-openapi.json.gz"

_ITEMS_CHECKED = 3  # of a page of messages, each of which was checked when it was written


@cache
def _spec():
    return json.loads(gzip.decompress(FILE.read_bytes()))


@cache
def _validator():
    return Draft202012Validator({"components": _spec()["components"]})


def payload_faults(schema, payload):
    return _faults(schema, {"$ref": f"#/components/schemas/{schema}"}, payload)


def request_faults(method, path, call):
    operation = _spec()["paths"][path][method.lower()]
    faults = [] if operation["operationId"] == call.operation else [f"{path} is misnamed"]
    schemas = {each["name"]: each["schema"] for each in operation.get("parameters", ())}
    for name, text in call.query.items():
        if name not in schemas:
            faults.append(f"{call.operation} has no parameter {name}")
        else:
            value = int(text) if schemas[name].get("type") == "integer" else text
            faults += _faults(f"{call.operation}?{name}", schemas[name], value)
    if "requestBody" in operation:
        faults += _faults(call.operation, _schema(operation["requestBody"]), call.body)
    return faults


def result_faults(method, path, status, result):
    response = _spec()["paths"][path][method.lower()]["responses"][str(status)]
    sample = result[:_ITEMS_CHECKED] if isinstance(result, list) else result
    return _faults(f"the answer to {method} {path}", _schema(response), sample)


def _schema(described):
    return described["content"]["application/json"]["schema"]


def _faults(name, schema, value):
    error = best_match(_validator().evolve(schema=schema).iter_errors(value))
    return [f"{name}: {error.json_path}: {error.message[:300]}"] if error else []
