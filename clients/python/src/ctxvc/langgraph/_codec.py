"""Python values and LangChain messages as JSON in which `forget` finds every text.

What JSON lacks is an object with a "$" member. Our own keys and tags have at most two bytes, and
`forget` cuts nothing under three, so whatever it has cut still decodes. docs/format.md lists them.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any
from uuid import UUID

import ormsgpack
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import EXT_PYDANTIC_V2
from langgraph.types import Interrupt, Send

from .._json import to_text
from ..errors import InvalidError

FORGOTTEN = "[forgotten]"
ROLES: dict[type, str] = {
    HumanMessage: "user",
    AIMessage: "assistant",
    SystemMessage: "system",
    ToolMessage: "tool",
}
_CLASSES: dict[str, Any] = {role: kind for kind, role in ROLES.items()}
_DEFAULTS = {
    kind: {
        name: field.get_default(call_default_factory=True)
        for name, field in kind.model_fields.items()
        if not field.is_required()
    }
    for kind in _CLASSES.values()
}
_PLAIN = (str, int, bool, type(None))
_CONSTANTS = {"n": math.nan, "+": math.inf, "-": -math.inf, "-0": -0.0, "u": None}
# These are stored as people write them, so that `forget` finds them. LangGraph's own forms are a
# UUID without its dashes, and three numbers for a date.
_WRITTEN: dict[type, str] = {UUID: "id", date: "dy", datetime: "D"}
_WRITTEN_FROM_PARTS: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("uuid", "UUID"): UUID,
    ("datetime", "date"): lambda numbers: date(*numbers),
    ("datetime", "datetime"): datetime.fromisoformat,
}
# How to make a value of its tag's content, once that is decoded.
_MAKERS: dict[str, Callable[[Any], Any]] = {
    "d": dict,
    "t": tuple,
    "id": UUID,
    "dy": date.fromisoformat,
    "D": lambda text: datetime.fromisoformat(text.replace("Z", "+00:00")),
    "b": lambda text: text.encode("utf-8", "surrogateescape"),
    # TypeScript's.
    "M": dict,
    "S": set,
    "I": int,
    "re": lambda parts: re.compile(parts[0]),
    "e": lambda parts: Exception(parts[1]),
}


class _Extension:
    """An object in LangGraph's MessagePack, opened but not built."""

    def __init__(self, code: int, data: bytes) -> None:
        self.code = code
        self.parts = _unpack(data)


def _unpack(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=_Extension, option=ormsgpack.OPT_NON_STR_KEYS)


def _pack(value: Any) -> bytes:
    return ormsgpack.packb(value, option=ormsgpack.OPT_NON_STR_KEYS)


def has_tags(text: str) -> bool:
    """Of encoded JSON, tool arguments included. It may err towards yes."""
    return '"$":' in text or '"$\\":' in text


def is_message(value: Any) -> bool:
    return isinstance(value, BaseMessage) or (
        type(value) is dict and type(value.get("role")) is str
    )


def is_message_list(value: Any) -> bool:
    if type(value) is not list:
        return False
    return ROLES.keys() >= set(map(type, value)) or all(map(is_message, value))


class Codec:
    """Objects go through `serde`, so its allow-lists decide which classes are built."""

    def __init__(self, serde: SerializerProtocol) -> None:
        self.serde = serde

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is list:
            return list(map(self.encode, value))
        if kind is dict:
            if "$" not in value and all(type(key) is str for key in value):
                return dict(zip(value, map(self.encode, value.values()), strict=True))
            return {"$": "d", "v": [self.encode(list(item)) for item in value.items()]}
        if kind is float:
            if math.isfinite(value):
                return value
            return {"$": "n" if math.isnan(value) else "+" if value > 0 else "-"}
        if kind is tuple:
            return {"$": "t", "v": list(map(self.encode, value))}
        if kind is bytes:
            return {"$": "b", "v": value.decode("utf-8", "surrogateescape")}
        if kind in ROLES:
            return {"$": "m", "v": self.encode_message(value)}
        if kind in _WRITTEN:
            return {"$": _WRITTEN[kind], "v": str(value)}
        # The daemon keeps a member "$s" out of the reach of `forget`.
        if kind is Send and getattr(value, "timeout", None) is None:
            return {"$": "go", "$s": value.node, "v": self.encode(value.arg)}
        if kind is Interrupt and getattr(value, "response_schema", None) is None:
            return {"$": "i", "$s": value.id, "v": self.encode(value.value)}
        if kind is _Extension:
            return self._encode_extension(value)
        form, data = self.serde.dumps_typed(value)
        if form == "msgpack":
            return self.encode(_unpack(data))
        return {"$": "s", form: self.encode(bytes(data))}

    def _encode_extension(self, extension: _Extension) -> Any:
        if extension.code > EXT_PYDANTIC_V2:  # An array, or a delta channel's snapshot.
            return {"$": extension.code, "v": self.encode(extension.parts)}
        # The class goes in a key. Forgetting a fact cuts its strings out of all other values, and
        # would break every object of the same class.
        module, name, payload, *method = extension.parts
        if make := _WRITTEN_FROM_PARTS.get((module, name)):
            return self.encode(make(payload))
        return {"$": extension.code, " ".join([module, name, *method]): self.encode(payload)}

    def decode(self, value: Any, build: bool = True) -> Any:
        """Without `build`, an object stays in the form that goes inside another's MessagePack."""
        if type(value) is list:
            return [self.decode(each, build) for each in value]
        if type(value) is not dict:
            return value
        if "$" not in value:
            return {key: self.decode(each, build) for key, each in value.items()}
        try:
            return self._decode_tagged(value, build)
        except Exception:
            if FORGOTTEN in to_text(value):
                return FORGOTTEN
            raise

    def _decode_tagged(self, value: dict[str, Any], build: bool) -> Any:
        tag = value["$"]
        if tag in _CONSTANTS:
            return _CONSTANTS[tag]
        label, inner = next(item for item in value.items() if item[0] not in ("$", "$s"))
        if tag in _MAKERS:
            made = _MAKERS[tag](self.decode(inner, build))
            if build or type(made) not in _WRITTEN:
                return made
            return ormsgpack.unpackb(self.serde.dumps_typed(made)[1], ext_hook=ormsgpack.Ext)
        if tag == "m":
            return self.decode_message(inner)
        if tag == "ms":
            return list(map(self.decode_message, inner))
        if tag == "go":
            return Send(value["$s"], self.decode(inner))
        if tag == "i":
            return Interrupt(self.decode(inner), value["$s"])
        if tag == "s":
            return self.serde.loads_typed((label, self.decode(inner)))
        if type(tag) is not int:
            raise InvalidError(
                f"a value with the tag {tag!r} is an object that only TypeScript has"
            )
        parts = self.decode(inner, build=False)
        if tag <= EXT_PYDANTIC_V2:
            module, name, *method = label.split(" ")
            parts = [module, name, parts, *method]
        extension = ormsgpack.Ext(tag, _pack(parts))
        return self.serde.loads_typed(("msgpack", _pack(extension))) if build else extension

    def encode_message(self, message: Any) -> dict[str, Any]:
        """OpenAI's shape, with whatever else the object needs under "lc"."""
        if type(message) is dict:
            if "lc" not in message and "$" not in (encoded := self.encode(message)):
                return {**encoded, "lc": "d"}
            return self._encode_whole(message, message["role"], message.get("content"))
        if type(message) not in ROLES:
            role = next((role for kind, role in ROLES.items() if isinstance(message, kind)), None)
            return self._encode_whole(
                message, role or getattr(message, "role", message.type), message.content
            )

        defaults = _DEFAULTS[type(message)]
        fields = {
            name: value
            for name, value in {**vars(message), **(message.model_extra or {})}.items()
            if name not in defaults or value != defaults[name]
        }
        stored = {"role": ROLES[type(message)], "content": self.encode(fields.pop("content"))}
        calls = fields.get("tool_calls") if type(message) is AIMessage else None
        if calls and all(call.keys() == {"name", "args", "id", "type"} for call in calls):
            stored["tool_calls"] = [self._encode_call(call) for call in fields.pop("tool_calls")]
        for name in ("tool_call_id", "name", "id"):
            if name in fields:
                stored[name] = self.encode(fields.pop(name))
        if fields:
            stored["lc"] = self.encode(fields)
        return stored

    def _encode_whole(self, message: Any, role: str, content: Any) -> dict[str, Any]:
        return {"role": role, "content": self.encode(content), "lc": [self.encode(message)]}

    def _encode_call(self, call: Any) -> dict[str, Any]:
        function = {"name": call["name"], "arguments": to_text(self.encode(call["args"]))}
        return {"id": call["id"], "type": "function", "function": function}

    def decode_message(self, stored: dict[str, Any]) -> Any:
        extra = stored.get("lc", {})
        if extra == "d":
            return self.decode({key: value for key, value in stored.items() if key != "lc"})
        if type(extra) is list:
            whole = self.decode(extra[0])
            if is_message(whole):
                return whole
            extra = {}  # Its class was cut, or is not allowed.
        fields = self.decode(extra)
        fields.pop("$c", None)  # TypeScript's class.
        for name in ("content", "tool_call_id", "name", "id"):
            if name in stored:
                fields[name] = self.decode(stored[name])
        if "tool_calls" in stored:
            fields["tool_calls"] = [self._decode_call(call) for call in stored["tool_calls"]]
        # Not validated: it comes back as it went in, even with "[forgotten]" for a number.
        return _CLASSES.get(stored["role"], HumanMessage).model_construct(**fields)

    def _decode_call(self, call: Any) -> dict[str, Any]:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        args = {} if arguments == FORGOTTEN else self.decode(json.loads(arguments))
        return {"name": name, "args": args, "id": call["id"], "type": "tool_call"}
