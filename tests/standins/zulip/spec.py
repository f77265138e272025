"""Checks calls against Zulip's OpenAPI document, where a copy of that lies beside the checkout."""

import gzip
from functools import cache

import yaml
from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

from tests.standins.specs import SPECS

FILE = SPECS / "zulip-openapi.yaml.gz"

_passed = set()


class Exchanges:
    """Keeps one call of each shape, since checking is slow."""

    def __init__(self):
        self._noted = {}

    def note(self, method, path, given, answer):
        for event in answer.get("events", [None]):
            one = answer | {"events": [event]} if event else answer
            shape = (method, path, _shape(given), _shape(one), event and event["type"])
            self._noted.setdefault(shape, (method.lower(), path, given, one))

    def faults(self):
        faults = []
        for shape in self._noted.keys() - _passed if FILE.exists() else ():
            if found := list(faults_of(*self._noted[shape])):
                faults += found
            else:
                _passed.add(shape)
        return faults


def faults_of(method, path, given, answer):
    operation = _spec()["paths"][path][method]
    listed = [p for p in map(_resolved, operation.get("parameters", ())) if p["in"] == "query"]
    schemas = {p["name"]: p.get("schema") or _body(p) for p in listed}
    required = [p["name"] for p in listed if p.get("required")]
    if "requestBody" in operation:
        form = _resolved(_body(operation["requestBody"]))
        schemas |= form["properties"]
        required += form.get("required", ())
    request = {"properties": schemas, "required": required, "additionalProperties": False}
    if path == "/user_uploads":
        given = {"filename": given["filename"][0]}
    for schema, value in [(request, given), (_body(operation["responses"]["200"]), answer)]:
        validator = Draft4Validator({"components": _spec()["components"], "allOf": [schema]})
        if error := best_match(validator.iter_errors(value)):
            yield f"{method} {path} at {error.json_path}: {error.message}"


def _shape(value):
    if isinstance(value, dict):
        return frozenset((key, _shape(each)) for key, each in value.items())
    return frozenset(map(_shape, value[-3:])) if isinstance(value, list) else type(value)


def _body(described):
    return next(iter(_resolved(described)["content"].values()))["schema"]


def _resolved(node):
    if "$ref" not in node:
        return node
    *_, section, name = node["$ref"].split("/")
    return _spec()["components"][section][name]


@cache
def _spec():
    return _as_json_schema(yaml.load(gzip.decompress(FILE.read_bytes()), yaml.CSafeLoader))


def _as_json_schema(node):
    """OpenAPI 3.0 has `nullable`, and this document's alternatives overlap."""
    if isinstance(node, list):
        return [_as_json_schema(each) for each in node]
    if not isinstance(node, dict):
        return node
    schema = {"anyOf" if k == "oneOf" else k: _as_json_schema(v) for k, v in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") is True else schema
