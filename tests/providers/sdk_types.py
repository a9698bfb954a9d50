"""Checks a request against the types of its provider's own SDK, with no unknown field allowed."""

import functools
import json
from collections.abc import Iterator

from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from google.genai import types as gemini
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter, ValidationError

HISTORY = {
    "openai": "messages",
    "responses": "input",
    "anthropic": "messages",
    "gemini": "contents",
}
_TYPES = {
    "openai": CompletionCreateParamsNonStreaming,
    "responses": ResponseCreateParamsNonStreaming,
    "anthropic": MessageCreateParamsNonStreaming,
}
# What DeepSeek and Gemini add to OpenAI's shape, and get back.
_EXTENSIONS = {"reasoning_content", "extra_content"}


class Mistyped(AssertionError):
    pass


def request_of(prompt):
    """What an agent sends."""
    members = ("system", "instructions", "systemInstruction", "tools", *HISTORY.values())
    return prompt.get("settings", {}) | {key: prompt[key] for key in members if key in prompt}


@functools.cache
def _adapter(format):
    return TypeAdapter(_TYPES[format])


def _exhaust(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict | list | Iterator):
        for each in value.values() if isinstance(value, dict) else value:
            _exhaust(each)


@functools.cache
def _check_part(format, text):
    if format == "gemini":
        config = json.loads(text)
        for content in config.pop("contents"):
            gemini.Content.model_validate_json(json.dumps(content))
        config.pop("model", None)
        gemini.GenerateContentConfig.model_validate_json(json.dumps(config))
        return
    needed = {"model": "m"} | ({"max_tokens": 1} if format == "anthropic" else {})
    _exhaust(_adapter(format).validate_python(needed | json.loads(text), extra="forbid"))


def _without_extensions(value):
    if isinstance(value, dict):
        return {key: _without_extensions(it) for key, it in value.items() if key not in _EXTENSIONS}
    return [_without_extensions(each) for each in value] if isinstance(value, list) else value


def check_types(format, request):
    """Most messages come again at each budget, so each is checked alone, and only once."""
    history = HISTORY[format]
    messages = _without_extensions(request[history]) if format == "openai" else request[history]
    for part in [request | {history: []}, *({history: [each]} for each in messages)]:
        try:
            _check_part(format, json.dumps(part))
        except ValidationError as error:
            # A union gives an error for each of its members, which would fill pages.
            raise Mistyped(f"{error.errors()[0]['msg']}: {json.dumps(part)[:600]}") from None
