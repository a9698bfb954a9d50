"""One thread's calls to the daemon, and the messages that they need not send again."""

from __future__ import annotations

import time
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from .._link import Link
from .._steps import Pause, Steps
from ..errors import ConflictError, DeniedError, InvalidError, NotFoundError
from ._codec import Codec, is_message_list
from ._ledger import Key, Ledger
from ._rows import Held, Row, SharingCodec, message_of, row_of_stored, rows_of

_MESSAGES = "messages"
# These last one step, and may repeat the whole state.
_FLEETING = ("__start__", "__pregel_tasks")
# The most that a message takes in memory, in its several forms, for each byte of its JSON.
_MEMORY_FACTOR = 4
_SUBGRAPHS_HELD_MAX = 16
_SAVE_SECONDS_MAX = 30


class Writes(NamedTuple):
    """One call of `put_writes`, as the daemon takes it."""

    call: dict[str, Any]
    codec: SharingCodec


class Thread:
    """Cheap to make. What it remembers is in the link's cache, and is checked by the daemon."""

    def __init__(
        self, link: Link, ledger: Ledger[Writes], codec: Codec, context: str, subject: str | None
    ) -> None:
        self._link = link
        self._ledger = ledger
        self._codec = codec
        self._context = context
        self._about = {} if subject is None else {"subject": subject}
        self._cache_key = ("langgraph", context, link.branch_of(context))
        # By namespace. A subgraph starts with the outer graph's messages, and hands its own back.
        self._held: dict[str, Held] = link.cache.get(self._cache_key) or {}

    def load(self, ns: str, checkpoint_id: str | None) -> Steps[tuple[Any, dict[str, Any]] | None]:
        """The daemon's answer, and the channels' values. With no id, it is of the latest."""
        held = self._held.get(ns) or self._held.get("")
        cursor = held.cursor if held else None
        known = {row.number: row for row in held.rows} if held else {}
        request = {"context": self._context, "ns": ns, "id": checkpoint_id}
        while True:
            more = {"cursor": cursor, "have": list(known)}
            try:
                found = yield from self._link.call("checkpoint/get", request | more)
            except NotFoundError:  # The branch is gone.
                found = {}
            if "heading" not in found:
                if not ns and not checkpoint_id:
                    self._link.cache.pop(self._cache_key)
                    self._ledger.note_empty(self._context)
                return None
            if not found["keeps_held"]:
                known, self._held = {}, {}
            for number, stored in found["bodies"].items():
                known[int(number)] = row_of_stored(self._codec, stored, int(number))
            cursor = found.get("cursor")
            rows = [row for number in found.get("messages", ()) if (row := known.get(number))]
            if len(rows) == len(found.get("messages", ())):
                break

        key = Key(self._context, ns, found["heading"]["id"])
        values = {name: self._codec.decode(value) for name, value in found["values"].items()}
        if "messages" in found:
            values[_MESSAGES] = [message_of(self._codec, row) for row in rows]
        self._remember(key, cursor, rows if "messages" in found else None, found.get("cut", ()))
        yield from self._send_writes(key, self._ledger.learn(key))
        return found, values

    def save(
        self,
        heading: dict[str, Any],
        values: dict[str, Any],
        changed: Container[str],
        is_copy: bool,
    ) -> Steps[None]:
        key = Key(self._context, heading["ns"], heading["id"])
        parent = heading["parent"]
        outer = heading["metadata"].get("parents", {}).get("") if key.ns else None
        origin = self._ledger.origin_of(key, parent, outer)
        request: dict[str, Any] = {"context": self._context, "heading": heading, **self._about}
        if parent and (receipt := self._ledger.receipts.pop(key._replace(id=parent))):
            request["receipt"] = receipt
        if is_copy:
            request["is_copy"] = True
        elif origin:
            request["comes_from"] = {"ns": origin.ns, "id": origin.id}
        with self._ledger.saving(key) as early:
            try:
                yield from self._put(key, request, values, changed, early)
            except NotFoundError as error:
                if not origin:
                    raise
                self._ledger.note_refused(key)
                raise InvalidError(
                    f"{self._context} was deleted or forgotten during this run, whose state would "
                    "bring it back; start a new run"
                ) from error
            late = self._ledger.learn(key)
        yield from self._send_writes(key, late)

    def add_writes(
        self, ns: str, checkpoint_id: str, task: str, path: str, writes: Sequence[tuple[str, Any]]
    ) -> Steps[None]:
        codec = SharingCodec(self._codec, self._held)
        encoded = [{"channel": name, "value": codec.encode(value)} for name, value in writes]
        own = Writes({"task": task, "path": path, "writes": encoded}, codec)
        key = Key(self._context, ns, checkpoint_id)
        if self._ledger.is_stored(key) or not self._ledger.is_to_come(key):
            was_stored = self._ledger.is_stored(key)
            if (yield from self._send_writes(key, [own])):
                return
            if was_stored:  # The thread was deleted, and may be made again.
                self._ledger.note_refused(key)
        if not self._ledger.hold(key, own):
            yield from self._send_writes(key, [own])

    def render(self, ns: str, checkpoint_id: str, options: dict[str, Any]) -> Steps[Any]:
        """Waits for the checkpoint, which LangGraph saves in the background."""
        key = Key(self._context, ns, checkpoint_id)
        deadline = time.monotonic() + _SAVE_SECONDS_MAX
        while not self._ledger.is_stored(key):
            if time.monotonic() > deadline or self._ledger.was_refused(key):
                raise InvalidError(
                    f"{self._context} lacks this step's checkpoint; give the middleware and the "
                    "graph the same saver"
                )
            yield Pause(0.001)
        request = {"context": self._context, **options}
        if ns:
            query = {"context": self._context, "ns": ns, "id": checkpoint_id, "limit": 1}
            [heading] = (yield from self._link.call("checkpoint/list", query))["checkpoints"]
            request["rev"] = heading["commit"]
        prompt = yield from self._link.call("render", request)
        self._ledger.receipts.put(key, prompt["receipt"])
        return prompt

    def _put(
        self,
        key: Key,
        request: dict[str, Any],
        values: dict[str, Any],
        changed: Container[str],
        early: list[Writes],
    ) -> Steps[None]:
        held = self._held
        outranked = None
        while True:
            members, rows, codec = self._encode(key, request["heading"], values, changed, held)
            members["writes"] = [each.call for each in early]
            members["cursors"] = _cursors_of([codec, *(each.codec for each in early)])
            try:
                done = yield from self._link.call("checkpoint/put", request | members)
                break
            except ConflictError as error:
                if keys := error.conflict.get("conflicts"):
                    outranked, request = keys[0]["key"], request | {"force": True}
                    continue
                if not members["cursors"]:
                    raise
                held = self._held = {}
                for each in early:
                    each.codec.unshare()
            except DeniedError as error:
                if outranked is None:
                    raise
                raise DeniedError(
                    f"{self._cannot_change(outranked)}: a user has set it, and {error}; "
                    "unset that key, or use a token with --authority user"
                ) from error
        if rows is not None and "cursor" in done:
            first = len(rows) - len(done["messages"])
            rows[first:] = map(Row.numbered, rows[first:], done["messages"])
        parent = held.get(key.ns)
        self._remember(key, done.get("cursor"), rows, parent.cut if parent else ())
        if lost := done.get("lost"):
            raise InvalidError(f"{self._cannot_change(lost[0]['key'])}: {lost[0]['message']}")

    def _cannot_change(self, channel: str) -> str:
        return f"a checkpoint of {self._context} can't change the channel {channel!r}"

    def _encode(
        self,
        key: Key,
        heading: dict[str, Any],
        values: dict[str, Any],
        changed: Container[str],
        held: dict[str, Held],
    ) -> tuple[dict[str, Any], list[Row] | None, SharingCodec]:
        """The request's members that hold the state. If the parent is held, only what differs."""
        codec = SharingCodec(self._codec, held)
        parent = held.get(key.ns)
        if parent and parent.id != heading["parent"]:
            parent = None
        versions = heading["fields"]["channel_versions"]
        members: dict[str, Any] = {"values": {}, "unchanged": {}}
        rows = None
        for name, value in values.items():
            is_new = name in changed or name not in versions
            if name == _MESSAGES and parent and parent.has_messages and not is_new:
                rows = list(parent.rows)
                members |= {"messages": [], "drop": []}
            elif name == _MESSAGES and is_message_list(value):
                old = parent.rows if parent and parent.has_messages else None
                same, rows = rows_of(self._codec, value, old or [], codec)
                members["messages"] = [row.number or row.stored for row in rows[same:]]
                if old is not None:
                    members["drop"] = [row.number for row in old[same:]]
            elif is_new or not parent or name in parent.cut:
                encoded = (codec if name in _FLEETING else self._codec).encode(value)
                members["values" if is_new else "unchanged"][name] = encoded
        if parent:
            codec.cursors.add(parent.cursor)
        return members, rows, codec

    def _send_writes(self, key: Key, all_writes: list[Writes]) -> Steps[bool]:
        """Returns whether the checkpoint is stored."""
        if not all_writes:
            return True
        request = {
            "context": self._context,
            "heading": {"ns": key.ns, "id": key.id},
            "writes": [each.call for each in all_writes],
            "cursors": _cursors_of([each.codec for each in all_writes]),
            **self._about,
        }
        try:
            done = yield from self._link.call("checkpoint/write", request)
        except ConflictError:
            for each in all_writes:
                each.codec.unshare()
            done = yield from self._link.call("checkpoint/write", request | {"cursors": []})
        return bool(done["found"])

    def _remember(
        self, key: Key, cursor: str | None, rows: list[Row] | None, cut: Sequence[str]
    ) -> None:
        self._held.pop(key.ns, None)
        if cursor:
            size = _MEMORY_FACTOR * sum([len(row.text) for row in rows or ()])
            self._held[key.ns] = Held(key.id, cursor, rows or [], rows is not None, cut, size)
        for ns in [ns for ns in list(self._held) if ns][:-_SUBGRAPHS_HELD_MAX]:
            self._held.pop(ns, None)
        # The namespaces mostly share their messages.
        size = max((each.size for each in list(self._held.values())), default=0)
        self._link.cache.put(self._cache_key, self._held, size)


def _cursors_of(codecs: list[SharingCodec]) -> list[str]:
    return list({cursor for codec in codecs for cursor in codec.cursors})
