"""A provider on loopback that speaks three APIs, by the rules of stand_in.py.

Its model calls a tool, if it has `look` and was just asked a question, and otherwise repeats the
question. A test can queue other behaviour in `script`.
"""

import asyncio
import itertools
import json
import threading
from collections import deque
from dataclasses import dataclass

import stand_in

KEY = "sk-provider-0123456789abcdef"
USAGE = {"input_tokens": 11, "output_tokens": 7}


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


def last_question(request):
    """The user's text, if the history ends with that and not with a tool's result."""
    last = request.get("messages") or request["input"]
    last = {"role": "user", "content": last} if isinstance(last, str) else last[-1]
    blocks = stand_in.Anthropic.blocks(last.get("content") or "")
    is_result = last.get("role") != "user" or blocks[0]["type"] == "tool_result"
    return None if is_result else blocks[-1].get("text", "").splitlines()[-1]


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def event(kind, **members):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **members})}\n\n"


def chat_answer(request, number, text, call):
    message = {"role": "assistant", "content": text, "refusal": None, "annotations": []}
    deltas = [{"role": "assistant", "content": ""}, *({"content": it} for it in halves(text))]
    if call:
        head = {"id": f"call_{number}", "type": "function"}
        message["tool_calls"] = [head | {"function": {"name": "look", "arguments": call}}]
        pieces = [head | {"function": {"name": "look", "arguments": ""}}]
        pieces += [{"function": {"arguments": it}} for it in halves(call)]
        deltas += [{"tool_calls": [{"index": 0} | it]} for it in pieces]
    finish = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    head = {"id": f"chatcmpl-{number}", "created": 1, "model": request["model"]}
    usage = {"usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}}
    chunks = [{"choices": [{"index": 0, "delta": it, "finish_reason": None}]} for it in deltas]
    chunks += [{"choices": [finish | {"delta": {}}]}, {"choices": []} | usage]
    events = [json.dumps(head | {"object": "chat.completion.chunk"} | it) for it in chunks]
    whole = head | usage | {"object": "chat.completion", "choices": [finish | {"message": message}]}
    return whole, [f"data: {it}\n\n" for it in [*events, "[DONE]"]]


def message_answer(request, number, text, call):
    content = stand_in.Anthropic().reply(request, text, [f"toolu_{number}"] if call else [])
    content = content[0]["content"]
    if call:
        content[-1]["input"] = json.loads(call)
    head = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
    }
    stop = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    start = head | {"content": [], "usage": USAGE | {"output_tokens": 1}} | dict.fromkeys(stop)
    events = [event("message_start", message=start), event("ping")]
    for index, block in enumerate(content):
        texts = {key: block[key] for key in ("thinking", "text") if key in block}
        deltas = [{"type": f"{key}_delta", key: it} for key in texts for it in halves(texts[key])]
        empty = block | dict.fromkeys(texts, "")
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
            empty["signature"] = ""
        if "input" in block:
            deltas += [{"type": "input_json_delta", "partial_json": it} for it in halves(call)]
            empty["input"] = {}
        events.append(event("content_block_start", index=index, content_block=empty))
        events += [event("content_block_delta", index=index, delta=it) for it in deltas]
        events.append(event("content_block_stop", index=index))
    events += [
        event("message_delta", delta=stop, usage={"output_tokens": 7}),
        event("message_stop"),
    ]
    return head | stop | {"content": content, "usage": USAGE}, events


def response_answer(request, number, text, call):
    calls = [f"call_{number}"] if call else []
    output = stand_in.Responses().reply([request, number], text, calls)
    if call:
        output[-1] |= {"arguments": call, "status": "completed"}
    details = {"input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}
    details |= {"output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 18}
    head = {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": request["model"],
    }
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "error": None}
    whole = head | {"status": "completed", "output": output, "usage": USAGE | details}
    sequence = itertools.count()

    def step(kind, **members):
        return event(f"response.{kind}", sequence_number=next(sequence), **members)

    events = [step("created", response=head | {"status": "in_progress", "output": []})]
    for index, item in enumerate(output):
        place = {"output_index": index, "item_id": item["id"]}
        empty = item | {key: item[key][:0] for key in ("content", "arguments") if key in item}
        events.append(step("output_item.added", output_index=index, item=empty))
        if "content" in item:
            place["content_index"] = 0
            events.append(
                step("content_part.added", **place, part=item["content"][0] | {"text": ""})
            )
            events += [
                step("output_text.delta", **place, delta=it, logprobs=[]) for it in halves(text)
            ]
        if "arguments" in item:
            events.append(step("function_call_arguments.delta", **place, delta=call))
        events.append(step("output_item.done", output_index=index, item=item))
    return whole, [*events, step("completed", response=whole)]


APIS = {
    "completions": (stand_in.OpenAI(), chat_answer),
    "messages": (stand_in.Anthropic(), message_answer),
    "responses": (stand_in.Responses(), response_answer),
}


class Answer:
    """The means to answer one request. A script's steps are coroutines that take one."""

    def __init__(self, seen, writer, number):
        self.seen, self.writer, self.number = seen, writer, number
        self.checks_rules = True

    async def write(self, text):
        self.writer.write(text.encode())
        await self.writer.drain()

    async def send(self, status, body, headers=""):
        body = body if isinstance(body, str) else json.dumps(body)
        await self.write(
            f"HTTP/1.1 {status} X\r\nContent-Type: application/json\r\nx-request-id: req_1\r\n"
            f"{headers}Content-Length: {len(body.encode())}\r\n\r\n{body}"
        )

    async def start_stream(self):
        await self.write(
            "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
            "Transfer-Encoding: chunked\r\n\r\n"
        )

    async def send_parts(self, parts):
        for each in parts:
            await self.write(f"{len(each.encode()):x}\r\n{each}\r\n")

    def made(self, text=None):
        """The whole answer, and its events."""
        request = self.seen.body
        rules, answer = APIS[self.seen.target.partition("?")[0].rpartition("/")[2]]
        items = request.get("input", [])
        is_whole = "previous_response_id" not in request and "item_reference" not in str(items)
        if self.checks_rules and is_whole and not isinstance(items, str):
            rules.check(request)
        question = last_question(request)
        call = (
            '{"what": "caf\\u00e9"}' if question and "'look'" in str(request.get("tools")) else None
        )
        return answer(request, self.number, text or f"You said: {question or 'a result'}", call)

    async def reply(self, text=None):
        if self.seen.method == "GET" or self.seen.target.endswith("tokens"):
            return await self.send(200, {"data": [{"id": "m"}], "input_tokens": 3})
        try:
            whole, events = self.made(text)
        except stand_in.Refused as why:
            return await self.send(400, {"type": "error", "error": {"message": str(why)}})
        if not self.seen.body.get("stream"):
            return await self.send(200, whole)
        await self.start_stream()
        await self.send_parts([*events, ""])


class ProviderServer:
    def __init__(self):
        self.seen = []
        self.script = deque()
        self.connections = 0
        self.loop = asyncio.new_event_loop()
        self._numbers = itertools.count(1)
        self._server = self.loop.run_until_complete(
            asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=2048)
        )
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/v1"
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def _serve(self, reader, writer):
        self.connections += 1
        try:
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()[:-1]
                headers = {
                    name.lower(): value for name, value in (it.split(": ", 1) for it in lines)
                }
                raw = await reader.readexactly(int(headers.get("content-length", 0)))
                self.seen.append(Seen(*first.split()[:2], headers, raw))
                step = self.script.popleft() if self.script else Answer.reply
                await step(Answer(self.seen[-1], writer, next(self._numbers)))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()
