"""Conversations in each shape that ctxvc reads, with what the real transcripts lack."""

import base64
import io

from ctxvc import InvalidError
from PIL import Image

FACTS = {
    "booking": {"value": "QX7-ZULU", "source": "api:desk"},
    "seat": {"value": "aisle-17C", "source": "user:chat"},
}
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
TOOLS = [{"name": "look", "description": "Looks it up.", "inputSchema": SCHEMA}]
PDF = base64.b64encode(b"%PDF-1.7\n1 0 obj<</Type /Page>>endobj\n" * 9).decode()


def image(kind="PNG", size=(64, 48)):
    file = io.BytesIO()
    Image.effect_noise((16, 16), 64).resize(size).save(file, kind)
    return base64.b64encode(file.getvalue()).decode()


def prompts(client, context, format, budgets):
    """Those that fit. The last budget must."""
    for budget in budgets:
        try:
            yield client.render(context, format=format, budget=budget)
        except InvalidError as error:
            if budget == budgets[-1] or "budget" not in str(error):
                raise


def _call(id):
    return {"id": id, "type": "function", "function": {"name": "look", "arguments": '{"id":"7"}'}}


def _said(role, *content):
    return {"role": role, "content": list(content)}


_JPEG_CALLED_PNG = image("JPEG")
_MESSAGES = {
    "openai": [
        {"role": "assistant", "content": "How can I help?"},
        _said(
            "user",
            {"type": "text", "text": "What are these?"},
            {
                "type": "image_url",
                "image_url": {"url": f"data:image/png;base64,{_JPEG_CALLED_PNG}"},
            },
            {"type": "image_url", "image_url": {"url": "https://example.com/a", "detail": "low"}},
            {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{PDF}"}},
        ),
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": None, "tool_calls": [_call("a.1"), _call("b" * 80)]},
        {"role": "tool", "tool_call_id": "b" * 80, "content": "Found."},
        {"role": "retrieved", "content": "Desks close at five."},
        {"role": "user", "content": "And now?"},
        {"role": "user", "content": ""},
    ],
    "responses": [
        {"role": "developer", "content": "Be brief."},
        _said("user", {"type": "input_text", "text": "Tidy up."}),
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"},
        {
            "type": "web_search_call",
            "id": "ws_1",
            "status": "completed",
            "action": {"type": "search", "query": "tidying"},
        },
        {"type": "shell_call", "call_id": "c1", "action": {"commands": ["ls"]}},
        {"type": "function_call", "call_id": "c2", "name": "look", "arguments": "{}"},
        {
            "type": "function_call_output",
            "call_id": "c2",
            "output": [{"type": "input_image", "image_url": f"data:image/png;base64,{image()}"}],
        },
    ],
    "anthropic": [
        _said("user", {"type": "text", "text": "Search.", "cache_control": {"type": "ephemeral"}}),
        _said(
            "assistant",
            {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}},
            {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
            {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {}},
        ),
        _said(
            "user",
            {
                "type": "tool_result",
                "tool_use_id": "toolu_1",
                "content": [
                    {
                        "type": "image",
                        "source": {"type": "base64", "media_type": "image/png", "data": image()},
                    }
                ],
            },
        ),
        {"role": "assistant", "content": "Done."},
    ],
    "gemini": [
        {
            "role": "user",
            "parts": [{"text": "Hi"}, {"inlineData": {"mimeType": "application/pdf", "data": PDF}}],
        },
        {"role": "model", "parts": [{"text": "Hello"}, {"text": "", "thoughtSignature": "c2ln"}]},
        {"role": "user", "parts": [{"text": "Look"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"n": 1}}}]},
        {"role": "model", "parts": [{"text": "One."}]},
        {"role": "user", "parts": [{"text": "Thanks"}]},
    ],
    "ai-sdk": [
        _said("user", {"type": "text", "text": "Look"}, {"type": "image", "image": image("WEBP")}),
        _said(
            "assistant",
            {"type": "reasoning", "text": "I should."},
            {"type": "tool-call", "toolCallId": "c", "toolName": "look", "input": {}},
        ),
        _said(
            "tool",
            {
                "type": "tool-result",
                "toolCallId": "c",
                "toolName": "look",
                "output": {"type": "json", "value": {"n": 1}},
            },
        ),
    ],
    "langchain": [
        {"type": "human", "content": "Look"},
        {
            "type": "ai",
            "content": [{"type": "tool_use", "id": "t", "name": "look", "input": {}}],
            "tool_calls": [{"id": "t", "name": "look", "args": {"id": "7"}, "type": "tool_call"}],
        },
        {"type": "tool", "tool_call_id": "t", "content": "No such id.", "status": "error"},
    ],
    "bedrock": [
        _said(
            "user",
            {"text": "Look"},
            {"image": {"format": "gif", "source": {"bytes": image("GIF")}}},
        ),
        _said("assistant", {"toolUse": {"toolUseId": "t", "name": "look", "input": {}}}),
        _said("user", {"toolResult": {"toolUseId": "t", "content": [{"json": {"n": 1}}]}}),
    ],
    "many-large-images": [
        _said("user", {"type": "image", "image": image(size=(2001 + n, 9))}) for n in range(25)
    ],
}
_SETTINGS = {"max_completion_tokens": 64, "tool_choice": "auto", "stop": "END", "temperature": 0.5}
SAMPLES = {
    name: {"append": messages, "tools": TOOLS, "settings": _SETTINGS}
    for name, messages in _MESSAGES.items()
}
