"""A caller's copy of a state, mended by the rules of `Snapshot` in the schema."""

from __future__ import annotations

import marshal
from typing import Any, NamedTuple

from .types import Fact, Snapshot

_HEAD_MEMBERS = ("commit", "parents", "turn", "incarnation", "epoch", "inherits")
_ENTRY_BYTES = 160


class Copy(NamedTuple):
    """Never changed once made. Values are marshalled, so each reader gets its own, and quickly."""

    commit: str
    epoch: int
    turn: int
    head: bytes
    facts: dict[str, bytes]
    """Each with the turn at which its weight was read."""
    deprecated: dict[str, bytes]
    messages: dict[str, bytes]
    size: int

    def fact(self, key: str) -> Fact:
        stored: tuple[Fact, int] = marshal.loads(self.facts[key])
        fact, read_at = stored
        if read_at != self.turn:
            fact["weight"] *= fact["decay"] ** (self.turn - read_at)
        return fact

    def snapshot(self) -> Snapshot:
        state: Snapshot = marshal.loads(self.head)
        state["facts"] = {key: self.fact(key) for key in sorted(self.facts)}
        state["deprecated"] = {
            key: marshal.loads(self.deprecated[key]) for key in sorted(self.deprecated)
        }
        state["messages"] = list(map(marshal.loads, self.messages.values()))
        state["message_ids"] = list(self.messages)
        return state


def mend(held: Copy | None, pages: list[Any]) -> Copy:
    """What `held` becomes with an answer that is whole, or else is `since` it."""
    first = pages[0]
    if held and first.get("since"):
        facts, deprecated, messages = dict(held.facts), dict(held.deprecated), dict(held.messages)
        size = held.size
    else:
        facts, deprecated, messages, size = {}, {}, {}, 0

    def drop(entries: dict[str, bytes], key: str) -> None:
        nonlocal size
        if key in entries:
            size -= len(entries.pop(key)) + _ENTRY_BYTES

    def put(entries: dict[str, bytes], key: str, value: Any) -> None:
        nonlocal size
        size -= len(entries[key]) if key in entries else -_ENTRY_BYTES
        entries[key] = marshal.dumps(value)
        size += len(entries[key])

    for page in pages:
        for key in page.get("removed", ()):
            drop(facts, key)
            drop(deprecated, key)
        for key, reason in page.get("deprecated", {}).items():
            drop(facts, key)
            put(deprecated, key, reason)
        for key, fact in page.get("facts", {}).items():
            drop(deprecated, key)
            put(facts, key, (fact, first["turn"]))
        for message_id in page.get("removed_messages", ()):
            drop(messages, message_id)
        for message_id, message in zip(
            page.get("message_ids", ()), page.get("messages", ()), strict=True
        ):
            put(messages, message_id, message)

    members = {name: first[name] for name in _HEAD_MEMBERS if name in first}
    # A delta has the tools and the settings only if they have changed.
    earlier = marshal.loads(held.head) if held and first.get("since") else {}
    for name in ("tools", "settings"):
        if value := first.get(name, earlier.get(name)):
            members[name] = value
    head = marshal.dumps(members)
    return Copy(
        first["commit"], first["epoch"], first["turn"], head, facts, deprecated, messages, size
    )
