"""One request, answered by the official SDK."""

from typing import Any

import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from summons_core import limits
from summons_run import gateway
from summons_run.desk import Desk
from summons_run.mcp.calls import answer
from summons_run.tools.tool import Call
from summons_store.runs import Run


async def serve(desk: Desk, run: Run, scope: Scope, receive: Receive, send: Send) -> None:
    async def list_tools(*_: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=t.name, description=t.description, input_schema=t.parameters_json_schema
            )
            for t in gateway.definitions(Call(desk, run, outside=True))
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = msgspec.json.encode(request.arguments or {}).decode()
        result = await answer(Call(desk, run, outside=True), request.name, arguments)
        text = types.TextContent(text=result.text)
        return types.CallToolResult(content=[text], is_error=result.failed)

    manager = StreamableHTTPSessionManager(
        Server("summons", on_list_tools=list_tools, on_call_tool=call_tool),
        stateless=True,
        json_response=True,
        max_request_body_size=limits.MCP_REQUEST_BYTES,
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)
