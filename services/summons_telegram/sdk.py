"""Imports aiogram in a fraction of the usual time and memory.

Its models are declared to be built on first use, but `aiogram.types` then builds all of them, as
that is the one place that knows every name in their annotations. So that step is skipped, and each
model's module is given the names instead.
"""

import re
import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any
from unittest.mock import patch

from pydantic import BaseModel


def import_aiogram() -> None:
    rebuild = vars(BaseModel)["model_rebuild"].__func__

    def defer(model: type[BaseModel], /, **options: Any) -> Any:
        if model.__module__.startswith("aiogram.types.") and "_types_namespace" in options:
            return _give_names(model, options["_types_namespace"])
        # Another thread's model, whose names are now one frame further up.
        depth = options.pop("_parent_namespace_depth", 2)
        return rebuild(model, _parent_namespace_depth=depth and depth + 1, **options)

    with patch.object(BaseModel, "model_rebuild", classmethod(defer)):
        types = import_module("aiogram.types")
    types.Update.model_rebuild()  # the one large model, built before a message waits for it


def _give_names(model: type[BaseModel], names: Mapping[str, object]) -> None:
    module = vars(sys.modules[model.__module__])
    annotations = str([field.annotation for field in model.model_fields.values()])
    for name in names.keys() & re.findall(r"\w+", annotations):
        module.setdefault(name, names[name])
