"""A session's history: appended to step by step, in Postgres and then in memory."""

from collections.abc import Awaitable, Callable, Sequence

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
)

from summons_store import sessions
from summons_store.runs import Run
from summons_store.store import Store, Write

_BYTES_PER_TOKEN = 4


class History:
    def __init__(self, run: Run) -> None:
        self.messages: list[ModelMessage] = []
        self.end = run.first_step  # the number of the next step
        self._session = run.session
        self._run = run.id

    @classmethod
    async def load(cls, store: Store, run: Run) -> "History":
        history = cls(run)
        if run.steps:
            for step in await sessions.steps(store, run.session, run.first_step, run.steps):
                history._add(ModelMessagesTypeAdapter.validate_json(step))
        return history

    async def append(
        self,
        messages: Sequence[ModelMessage],
        commit: Callable[[list[Write]], Awaitable[None]],
        *,
        compacts: bool = False,
        read: tuple[int, str] | None = None,
    ) -> None:
        """Add one step, which `commit` must write along with whatever else it caused."""
        body = ModelMessagesTypeAdapter.dump_json(list(messages))
        await commit(
            sessions.append(self._session, self._run, self.end, body, compacts=compacts, read=read)
        )
        if compacts:
            self.messages = []
        self._add(messages)

    def followed_by(self, more: Sequence[ModelMessage]) -> list[ModelMessage]:
        messages = self.messages.copy()
        for message in more:
            _extend(messages, message)
        return messages

    def unanswered_calls(self) -> list[ToolCallPart]:
        """Calls are answered in order. Some models reuse ids, so answers are counted."""
        match self.messages[-2:]:
            case [*_, ModelResponse() as response]:
                return response.tool_calls
            case [ModelResponse() as response, ModelRequest(parts=parts)]:
                answered = sum(isinstance(part, ToolReturnPart) for part in parts)
                return response.tool_calls[answered:]
        return []

    def tokens(self) -> int:
        """As the model last counted, with an estimate for what it has not counted."""
        estimate = 0
        for message in reversed(self.messages):
            if isinstance(message, ModelResponse) and message.usage.input_tokens:
                return message.usage.total_tokens + estimate
            for part in message.parts:
                content = (
                    part.args if isinstance(part, ToolCallPart) else getattr(part, "content", "")
                )
                pieces = content if isinstance(content, list) else [str(content)]
                estimate += sum(len(p) for p in pieces if isinstance(p, str)) // _BYTES_PER_TOKEN
        return estimate

    def _add(self, messages: Sequence[ModelMessage]) -> None:
        for message in messages:
            _extend(self.messages, message)
        self.end += 1


def _extend(messages: list[ModelMessage], message: ModelMessage) -> None:
    """Providers want all the results of one response, and what followed them, as one request."""
    last = messages[-1] if messages else None
    if isinstance(last, ModelRequest) and isinstance(message, ModelRequest):
        messages[-1] = ModelRequest([*last.parts, *message.parts])
    else:
        messages.append(message)


def result_of(call: ToolCallPart, text: str) -> ToolReturnPart:
    return ToolReturnPart(call.tool_name, text, call.tool_call_id)
