"""The hosted providers' rules that their SDKs' types don't express, and replies in their shapes.

No test can call those services, so each rule names where it was read. `check` raises `Refused`
where the provider would answer 400.
"""

import base64
import hashlib
import io
import json
import re

from PIL import Image

ANTHROPIC = "platform.claude.com/docs/build-with-claude"
GEMINI = "ai.google.dev/gemini-api/docs"


class Refused(AssertionError):
    pass


def rule(holds, what, source):
    if not holds:
        raise Refused(f"{what} ({source})")


def seal(*signed):
    return base64.b64encode(hashlib.sha256(json.dumps(signed).encode()).digest()).decode()


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from objects_in(each)


def picture(data):
    return Image.open(io.BytesIO(base64.b64decode(data, validate=True)))


class Anthropic:
    format = "anthropic"
    model = "claude-opus-5-5"

    @staticmethod
    def blocks(content):
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    @classmethod
    def prefix(cls, request, messages):
        """What a signature covers: not cache marks, nor the thinking of earlier turns."""

        def bare(content):
            return [
                {key: value for key, value in block.items() if key != "cache_control"}
                for block in cls.blocks(content)
                if block["type"] != "thinking"
            ]

        said = [(each["role"], bare(each["content"])) for each in messages]
        return bare(request.get("system", [])), request.get("tools"), said

    def check(self, request):
        messages = request["messages"]
        roles = [each["role"] for each in messages]
        rule(roles[-1] == "user", "the history ends with the assistant", "aaif-goose/goose#12164")
        rule(
            roles == ["user", "assistant"] * (len(roles) // 2) + ["user"],
            "roles must alternate",
            "MessageCreateParams.messages in the SDK",
        )
        open_calls, ids = [], set()
        for index, message in enumerate(messages):
            blocks = self.blocks(message["content"])
            answers = [each.get("tool_use_id") for each in blocks if each["type"] == "tool_result"]
            first = [each.get("tool_use_id") for each in blocks[: len(open_calls)]]
            rule(
                blocks and sorted(answers) == sorted(open_calls) and first == answers,
                "each call's result must open the next message",
                f"{ANTHROPIC}/tool-use",
            )
            open_calls = [each["id"] for each in blocks if each["type"] == "tool_use"]
            for id in open_calls:
                is_good = re.fullmatch(r"[\w-]+", id, re.ASCII) and id not in ids
                rule(is_good, f"a bad or repeated id {id}", f"{ANTHROPIC}/tool-use")
                ids.add(id)
            for block in blocks:
                if block["type"] == "text":
                    rule(block["text"].strip(), "a blank text", "TextBlockParam in the SDK")
                # It can't open a signature that the real service made, which is longer.
                if block["type"] == "thinking" and len(block["signature"]) == len(seal()):
                    rule(
                        block["signature"]
                        == seal(self.prefix(request, messages[:index]), block["thinking"]),
                        "what came before a thinking block has changed",
                        f"{ANTHROPIC}/preserved-thinking",
                    )
        self._check_marks(request)
        self._check_images(messages)

    @staticmethod
    def _check_marks(request):
        in_order = [request.get(key) for key in ("tools", "system", "messages")]
        marked = [each for each in objects_in(in_order) if "cache_control" in each]
        source = f"{ANTHROPIC}/prompt-caching"
        rule(len(marked) <= 4, "over four cache marks", source)
        lives = [each["cache_control"].get("ttl", "5m") for each in marked]
        rule(lives == sorted(lives), "a mark of 1h after one of 5m", source)

    @staticmethod
    def _check_images(messages):
        sources = [each["source"] for each in objects_in(messages) if each.get("type") == "image"]
        rule(len(sources) <= 100, "over 100 images", f"{ANTHROPIC}/vision")
        for source in (each for each in sources if each["type"] == "base64"):
            image = picture(source["data"])
            rule(
                image.get_format_mimetype() == source["media_type"],
                "an image is not of its stated type",
                "anthropics/claude-code#12009",
            )
            side_max = 2000 if len(sources) > 20 else 8000
            rule(max(image.size) <= side_max, "an image is too large", f"{ANTHROPIC}/vision")

    def reply(self, request, text, calls):
        thought = f"Thinking about {text}"
        signature = seal(self.prefix(request, request["messages"]), thought)
        content = [
            {"type": "thinking", "thinking": thought, "signature": signature},
            {"type": "text", "text": text},
            *({"type": "tool_use", "id": id, "name": "look", "input": {}} for id in calls),
        ]
        return [{"role": "assistant", "content": content}]

    def results(self, texts):
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": it} for id, it in texts]
        return [{"role": "user", "content": blocks}]


class OpenAI:
    format = "openai"
    model = "gpt-5"

    def check(self, request):
        open_calls = set()
        for message in [*request["messages"], {"role": "end"}]:
            is_answer = message["role"] == "tool"
            rule(
                message["tool_call_id"] in open_calls if is_answer else not open_calls,
                "each call must be followed by its one result",
                "pipecat-ai/pipecat#309",
            )
            open_calls.discard(message.get("tool_call_id"))
            for call in message.get("tool_calls") or []:
                rule(call["id"] not in open_calls, "a repeated id", "pipecat-ai/pipecat#309")
                open_calls.add(call["id"])
                rule(
                    re.fullmatch(r"[\w-]{1,64}", call["function"]["name"], re.ASCII),
                    "a bad name",
                    "FunctionDefinition.name in the SDK",
                )

    def reply(self, request, text, calls):
        function = {"name": "look", "arguments": "{}"}
        listed = [{"id": id, "type": "function", "function": function} for id in calls]
        return [{"role": "assistant", "content": text} | ({"tool_calls": listed} if calls else {})]

    def results(self, texts):
        return [{"role": "tool", "tool_call_id": id, "content": text} for id, text in texts]

    @staticmethod
    def steps_of_turn(request):
        messages = request["messages"]
        start = max(i for i, each in enumerate(messages) if each["role"] == "user")
        return [each for each in messages[start:] if "tool_calls" in each]


class DeepSeek(OpenAI):
    model = "deepseek-v4"

    def check(self, request):
        super().check(request)
        for step in self.steps_of_turn(request):
            rule("reasoning_content" in step, "no reasoning", "langchain-ai/langchain#39370")

    def reply(self, request, text, calls):
        return [super().reply(request, text, calls)[0] | {"reasoning_content": "Thinking."}]


class GeminiAsOpenAI(OpenAI):
    model = "gemini-3-pro"

    def check(self, request):
        super().check(request)
        for step in self.steps_of_turn(request):
            google = step["tool_calls"][0].get("extra_content", {}).get("google", {})
            Gemini.check_signature(google.get("thought_signature"))

    def reply(self, request, text, calls):
        messages = super().reply(request, text, calls)
        for call in messages[0].get("tool_calls", [])[:1]:
            call["extra_content"] = {"google": {"thought_signature": Gemini.SIGNATURE}}
        return messages


class Responses:
    format = "responses"
    model = "gpt-5"

    def check(self, request):
        items = request["input"]
        kinds = [each.get("type", "message") for each in items]
        calls = [it["call_id"] for it in items if "call_id" in it and it["type"].endswith("_call")]
        outputs = [it["call_id"] for it in items if it.get("type", "").endswith("_output")]
        rule(
            sorted(calls) == sorted(outputs) == sorted(set(calls)),
            "each call needs its one output",
            "ResponseInputItemParam in the SDK",
        )
        ids = {each.get("id") for each in items}
        for index, item in enumerate(items):
            # The stand-in's ids say which reasoning led to an item.
            if made := re.fullmatch(r"(?:msg|fc)_made_(\w+)-.*", item.get("id", "")):
                rule(
                    f"rs_{made[1]}" in ids, "an item lacks its reasoning", "FlowiseAI/Flowise#6150"
                )
            if kinds[index] == "reasoning":
                after = items[index + 1 : index + 2]
                rule(
                    after and after[0].get("role", "assistant") == "assistant",
                    "reasoning lacks its following item",
                    "vercel/ai#8379",
                )

    def reply(self, request, text, calls):
        made = hashlib.sha256(json.dumps([request, text]).encode()).hexdigest()[:12]
        block = {"type": "output_text", "text": text, "annotations": []}
        message = {"type": "message", "role": "assistant", "status": "completed"}
        call = {"type": "function_call", "name": "look", "arguments": "{}"}
        return [
            {
                "type": "reasoning",
                "id": f"rs_{made}",
                "summary": [],
                "encrypted_content": seal(made),
            },
            message | {"id": f"msg_made_{made}-", "content": [block]},
            *(call | {"id": f"fc_made_{made}-{id}", "call_id": id} for id in calls),
        ]

    def results(self, texts):
        return [{"type": "function_call_output", "call_id": id, "output": it} for id, it in texts]


class Gemini:
    format = "gemini"
    model = "gemini-3-pro"
    SIGNATURE = seal("gemini")

    @classmethod
    def check_signature(cls, signature):
        rule(
            signature in (cls.SIGNATURE, "skip_thought_signature_validator"),
            "the first call of a step of the current turn needs its signature",
            f"{GEMINI}/thought-signatures",
        )

    def check(self, request):
        contents = request["contents"]
        source = f"{GEMINI}/function-calling"
        rule(contents[0]["role"] == contents[-1]["role"] == "user", "a user at both ends", source)
        open_calls, signatures = [], []
        for content in contents:
            parts = content["parts"]
            answers = [it["functionResponse"]["name"] for it in parts if "functionResponse" in it]
            rule(parts and answers == open_calls, "each call needs its response next", source)
            calls = [each for each in parts if "functionCall" in each]
            open_calls = [each["functionCall"]["name"] for each in calls]
            if content["role"] == "user" and len(answers) < len(parts):
                signatures = []
            signatures += [each.get("thoughtSignature") for each in calls[:1]]
        for signature in signatures:
            self.check_signature(signature)

    def reply(self, request, text, calls):
        parts = [{"text": text}, *({"functionCall": {"name": "look", "args": {}}} for _ in calls)]
        parts[1 if calls else 0]["thoughtSignature"] = self.SIGNATURE
        return [{"role": "model", "parts": parts}]

    def results(self, texts):
        parts = [
            {"functionResponse": {"name": "look", "response": {"output": it}}} for _, it in texts
        ]
        return [{"role": "user", "parts": parts}]


# One for each format, and then those that copy OpenAI's and add rules of their own.
PROVIDERS = [Anthropic(), OpenAI(), Responses(), Gemini()]
COPIES = [DeepSeek(), GeminiAsOpenAI()]
