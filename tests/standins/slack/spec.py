"""Checks JSON against Slack's published specs, where a copy of them lies beside the checkout."""

import gzip
import json
from functools import cache

from jsonschema import Draft4Validator

from tests.standins.specs import SPECS

# The specs are from 2021. These came later, and are as slack-sdk declares them.
_NEWER = {
    "apps.connections.open": set(),
    "chat.postMessage": {"metadata"},
    "conversations.history": {"include_all_metadata"},
    "conversations.replies": {"include_all_metadata"},
    "files.completeUploadExternal": {"files", "channel_id", "thread_ts"},
    "files.getUploadURLExternal": {"filename", "length"},
}


def request_faults(method, arguments):
    if not SPECS.exists():
        return []
    declared = _operation(method).get("parameters", [])
    known = {parameter["name"] for parameter in declared} | _NEWER.get(method, set())
    required = {parameter["name"] for parameter in declared if parameter.get("required")}
    return [f"{method} takes no {name}" for name in arguments.keys() - known] + [
        f"{method} needs {name}" for name in required - arguments.keys() - {"token"}
    ]


def result_faults(method, result):
    if not (SPECS.exists() and _operation(method)):
        return []
    return [f"{method}: {error.message}" for error in _result_validator(method).iter_errors(result)]


def event_faults(callback):
    if not SPECS.exists():
        return []
    schema = _load("slack-events-asyncapi-v1")["components"]["schemas"]["GenericEventWrapper"]
    return [f"event: {error.message}" for error in Draft4Validator(schema).iter_errors(callback)]


def _operation(method):
    return next(iter(_load("slack-web-openapi-v2")["paths"].get(f"/{method}", {}).values()), {})


@cache
def _result_validator(method):
    schema = _operation(method)["responses"]["200"]["schema"]
    definitions = _load("slack-web-openapi-v2")["definitions"]
    if method == "conversations.replies":  # inferred from two examples, it lets no bot speak
        schema["properties"]["messages"]["items"] = {"$ref": "#/definitions/objs_message"}
    return Draft4Validator(_mended({**schema, "definitions": definitions}))


def _mended(schema):
    """Choices are written as `items` with no type. Newer fields and empty lists do occur."""
    if isinstance(schema, list):
        return [_mended(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    dropped = ("additionalProperties", "minItems", "uniqueItems")
    mended = {key: _mended(value) for key, value in schema.items() if key not in dropped}
    if "type" not in mended and isinstance(mended.get("items"), list):
        mended["anyOf"] = mended.pop("items")
    return mended


@cache
def _load(name):
    return json.loads(gzip.decompress((SPECS / f"{name}.json.gz").read_bytes()))
