"""What a tool is: a function of a call and typed arguments, described by its docstring."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar, get_type_hints

import msgspec
from pydantic_ai.tools import ToolDefinition

from summons_core.messages import Message
from summons_core.resources import Config
from summons_run.desk import Desk
from summons_sandbox import Sandbox
from summons_store.runs import Run
from summons_store.store import Write

A = TypeVar("A", bound=msgspec.Struct)


@dataclass
class Call:
    """A tool's effects on Summons itself are collected here, and commit with its result."""

    desk: Desk
    run: Run
    outside: bool = False  # from an MCP client, rather than from the agent's own turn
    writes: list[Write] = field(default_factory=list)
    outgoing: list[Message] = field(default_factory=list)
    summary: str | None = None  # set to end the run

    @property
    def config(self) -> Config:
        return self.desk.runtime.settings.config

    async def sandbox(self) -> Sandbox:
        return await self.desk.workbench(self.run).sandbox()

    def may(self, tool: str, folder: str, *, by_default: bool = False) -> bool:
        grants, agent = self.desk.runtime.settings.grants, f"agent:{self.run.agent}"
        return self.run.root or grants.allows(agent, f"tool:{tool}", folder, by_default=by_default)

    def may_somewhere(self, tool: str) -> bool:
        grants, agent = self.desk.runtime.settings.grants, f"agent:{self.run.agent}"
        return self.run.root or grants.holds_somewhere(agent, f"tool:{tool}")


@dataclass(frozen=True)
class Tool(Generic[A]):
    run: Callable[[Call, A], Awaitable[str]]
    activity: str  # for the status message
    repeatable: bool  # a call that a crash interrupted may be made again
    needs_sandbox: bool
    changes_files: bool
    granted_by_default: bool
    # With this, a grant's scope is about the folder that a call names, and not the agent's own.
    # It gives None where the tool or the router has to find the folders.
    names_folder: Callable[[Call, A], str | None] | None

    @property
    def name(self) -> str:
        return self.run.__name__

    @cached_property
    def arguments(self) -> type[A]:
        hint: type[A] = get_type_hints(self.run)["arguments"]
        return hint

    @cached_property
    def definition(self) -> ToolDefinition:
        schema = msgspec.json.schema(self.arguments)["$defs"][self.arguments.__name__]
        del schema["title"]
        return ToolDefinition(
            name=self.name, description=inspect.getdoc(self.run), parameters_json_schema=schema
        )


def tool(
    activity: str,
    *,
    repeatable: bool = True,
    needs_sandbox: bool = False,
    changes_files: bool = False,
    granted_by_default: bool = True,
    names_folder: Callable[[Call, Any], str | None] | None = None,
) -> Callable[[Callable[[Call, A], Awaitable[str]]], Tool[A]]:
    return lambda run: Tool(
        run, activity, repeatable, needs_sandbox, changes_files, granted_by_default, names_folder
    )
