"""The three wire formats. `events` gives pairs of the text piece carried, if any, and the event."""

import json
from dataclasses import dataclass


@dataclass
class Wire:
    model: str
    pieces: list
    calls: list
    usage: tuple

    @property
    def text(self):
        return "".join(self.pieces)

    @classmethod
    def fault(cls, body):
        """Real providers refuse a history whose tool calls and results do not pair up."""
        asked, answered = cls.call_ids(body)
        return None if asked == answered else f"calls {asked} have the results {answered}"


def _named(kind, piece=None, **fields):
    return piece, f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


class ChatCompletions(Wire):
    name = "chat"

    @staticmethod
    def call_ids(body):
        messages = body["messages"]
        return (
            [call["id"] for message in messages for call in message.get("tool_calls", ())],
            [message["tool_call_id"] for message in messages if message["role"] == "tool"],
        )

    def whole(self):
        message = {"role": "assistant", "content": self.text or None, **self._calls()}
        return self._frame("chat.completion", self._end(message=message), **self._usage())

    def events(self):
        for piece in self.pieces:
            yield piece, self._chunk({"index": 0, "delta": {"role": "assistant", "content": piece}})
        yield None, self._chunk(self._end(delta=self._calls()), **self._usage())
        yield None, "data: [DONE]\n\n"

    def _chunk(self, choice, **more):
        return f"data: {json.dumps(self._frame('chat.completion.chunk', choice, **more))}\n\n"

    def _frame(self, kind, choice, **more):
        head = {"id": "answer", "object": kind, "created": 1_800_000_000, "model": self.model}
        return head | {"choices": [choice], **more}

    def _end(self, **content):
        return {"index": 0, "finish_reason": "tool_calls" if self.calls else "stop", **content}

    def _calls(self):
        calls = [
            {
                "index": index,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for index, call in enumerate(self.calls)
        ]
        return {"tool_calls": calls} if calls else {}

    def _usage(self):
        read, wrote = self.usage
        counts = {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
        return {"usage": counts}


class Messages(Wire):
    name = "messages"

    @staticmethod
    def call_ids(body):
        blocks = [block for message in body["messages"] for block in message["content"]]
        return (
            [block["id"] for block in blocks if block["type"] == "tool_use"],
            [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"],
        )

    def whole(self):
        content = [{"type": "text", "text": self.text}] if self.text else []
        content += [self._use(call, json.loads(call.arguments)) for call in self.calls]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": content,
            "stop_reason": "tool_use" if self.calls else "end_turn",
            "usage": {"input_tokens": self.usage[0], "output_tokens": self.usage[1]},
        }

    def events(self):
        whole = self.whole()
        yield _named("message_start", message=whole | {"content": [], "stop_reason": None})
        if self.text:
            yield _named("content_block_start", index=0, content_block={"type": "text", "text": ""})
            for piece in self.pieces:
                delta = {"type": "text_delta", "text": piece}
                yield _named("content_block_delta", piece, index=0, delta=delta)
            yield _named("content_block_stop", index=0)
        for index, call in enumerate(self.calls, bool(self.text)):
            yield _named("content_block_start", index=index, content_block=self._use(call, {}))
            delta = {"type": "input_json_delta", "partial_json": call.arguments}
            yield _named("content_block_delta", index=index, delta=delta)
            yield _named("content_block_stop", index=index)
        yield _named(
            "message_delta", delta={"stop_reason": whole["stop_reason"]}, usage=whole["usage"]
        )
        yield _named("message_stop")

    @staticmethod
    def _use(call, arguments):
        return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


class Responses(Wire):
    name = "responses"

    @staticmethod
    def call_ids(body):
        return tuple(
            [item["call_id"] for item in body["input"] if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )

    def whole(self):
        text = {"type": "output_text", "text": self.text, "annotations": []}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [text]}
        output = [message] if self.text else []
        output += [
            {
                "id": f"fc_{call.id}",
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": call.arguments,
            }
            for call in self.calls
        ]
        read, wrote = self.usage
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1_800_000_000,
            "model": self.model,
            "status": "completed",
            "output": [item | {"status": "completed"} for item in output],
            "usage": {
                "input_tokens": read,
                "output_tokens": wrote,
                "total_tokens": read + wrote,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }

    def events(self):
        whole = self.whole()
        begun = whole | {"status": "in_progress", "output": [], "usage": None}
        yield _named("response.created", response=begun)
        for piece in self.pieces:
            where = {"item_id": "msg_1", "output_index": 0, "content_index": 0, "logprobs": []}
            yield _named("response.output_text.delta", piece, delta=piece, **where)
        for index, item in enumerate(whole["output"]):
            if item["type"] == "function_call":
                yield _named("response.output_item.added", output_index=index, item=item)
        yield _named("response.completed", response=whole)


BY_PATH = {
    "/v1/chat/completions": ChatCompletions,
    "/v1/messages": Messages,
    "/v1/responses": Responses,
}
