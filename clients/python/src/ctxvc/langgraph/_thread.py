"""One namespace of one thread: a context whose commits are checkpoints."""

from __future__ import annotations

import json
import marshal
from collections.abc import Container
from contextlib import suppress
from typing import Any, NamedTuple

from .._copy import Copy
from .._json import to_text
from .._link import Link, until_no_conflict
from .._steps import Steps
from ..errors import ConflictError, DeniedError, InvalidError, NotFoundError
from ._codec import FORGOTTEN, Codec, is_message
from ._cuts import rows_with_cuts, with_cuts
from ._ledger import Ledger
from ._log import Cursor
from ._record import Entry, is_note, versions_in
from ._rows import Row, edits_between, message_of, row_of_stored, rows_of
from ._sightings import Sightings

_MESSAGES = "messages"
# These last one step, as do the triggers, which are None. A fact would cost two changes.
_FLEETING = ("__start__", "__pregel_tasks")
# A larger one is a fact after all, and leaves the metadata's room to the early writes.
_FLEETING_LENGTH_MAX = 64 * 1024
# Tells channels from the facts of people and jobs. The id is too short for `forget` to cut.
_SOURCE = "api:lg"
# The most that a message takes in memory, in its several forms, for each byte of its JSON.
_MEMORY_FACTOR = 4


class State(NamedTuple):
    """A commit's messages and channel facts. Never changed once made."""

    commit: str
    ids: list[str]
    rows: list[Row]
    facts: dict[str, str]
    """As JSON text."""
    copy: Copy | None
    """The last state that was read, which our own commits may since have left behind."""
    copy_rows: list[Row]


class Head(NamedTuple):
    """What the next commit is compared with."""

    state: State
    latest: Entry | None


_NEW = Head(State("none", [], [], {}, None, []), None)


def _changes(
    old: State, rows: list[Row], facts: dict[str, str]
) -> tuple[list[str], dict[str, Any]]:
    """The ids of the messages that stay, and the members of a commit that makes the new state."""
    edits = edits_between(old.rows, rows)
    changes = {
        "append": [row.stored for row in rows[len(edits.sources) :]],
        "replace": [{"id": old.ids[i], "message": row.stored} for i, row in edits.replaced.items()],
        "remove_messages": [old.ids[i] for i in edits.removed],
        "set": {
            name: {"value": json.loads(text)}
            for name, text in facts.items()
            if text != old.facts.get(name)
        },
        "remove": [name for name in old.facts if name not in facts],
    }
    return [old.ids[i] for i in edits.sources], {
        name: each for name, each in changes.items() if each
    }


def _agreed(old: State, facts: dict[str, str]) -> list[str]:
    """The channels whose values another source has set too. Setting them may change nothing."""
    if not old.copy:
        return []
    others = (old.copy.facts.keys() - old.facts.keys()) & facts.keys()
    return [
        name
        for name in sorted(others)
        if (fact := old.copy.fact(name))["source"] != _SOURCE
        and to_text(fact["value"]) == facts[name]
    ]


def _outranked(old: State, changes: dict[str, Any]) -> str | None:
    """A channel that can be set only by force."""
    for name in changes.get("set", ()):
        is_others = old.copy and name in old.copy.facts and name not in old.facts
        if old.copy and is_others and old.copy.fact(name)["source"].startswith("user:"):
            return str(name)
    return None


def _rewrites(old: State, changes: dict[str, Any]) -> bool:
    """Whether a commit may send again some of what is stored."""
    return (
        "replace" in changes
        or {"append", "remove_messages"} <= changes.keys()
        or not old.facts.keys().isdisjoint(changes.get("set", ()))
    )


class Thread:
    """Cheap to make. What it remembers is in the link's cache, and checked by each call."""

    def __init__(
        self, link: Link, ledger: Ledger, sightings: Sightings, codec: Codec, context: str
    ) -> None:
        self._link = link
        self._sightings = sightings
        self._ledger = ledger
        self._codec = codec
        self._context = context
        self._cache_key = ("langgraph", context, link.branch_of(context))
        self.subject: str | None = None

    def log(self) -> Cursor:
        return Cursor(self._link, self._context)

    def find(self, checkpoint_id: str | None) -> Steps[Entry | None]:
        """With no id, the latest."""
        cursor = self.log()
        latest = yield from cursor.next()
        if not latest:  # Forgetting everything moves no head.
            self._link.cache.pop(self._cache_key)
            if not checkpoint_id:
                self._sightings.note_empty(self._context)
        if not latest or not checkpoint_id or latest.id == checkpoint_id:
            return latest
        if latest.greatest_id < checkpoint_id:
            return None
        found = None if "o" in latest.record else (yield from cursor.leap(checkpoint_id))
        return found or (yield from cursor.seek(checkpoint_id))

    def refuse_if_gone(self, source: Thread, source_id: str, checkpoint_id: str) -> Steps[None]:
        """For a subgraph's first checkpoint, whose state comes from the outer graph's.

        That checkpoint may still be on its way to the store. The one before it then stands in.
        """
        sightings, outer = self._sightings, source._context
        seen = source_id if sightings.has(outer, source_id) else sightings.last_in(outer)
        if seen and not (yield from source.find(seen)):
            self._refuse_revival(checkpoint_id)

    def _refuse_revival(self, checkpoint_id: str) -> None:
        # No run makes an id twice, so one that was stored before is being put back on purpose.
        if self._sightings.was_stored(self._context, checkpoint_id):
            return
        self._sightings.add_refused(self._context, checkpoint_id)
        raise InvalidError(
            f"{self._context} was deleted or forgotten during this run, whose state would bring "
            "it back; start a new run"
        )

    def keep_history(self) -> Steps[None]:
        """Has retention leave the history whole. Any token that writes may make a branch."""
        request = {"context": self._context, "name": "keep-history", "rev": "main"}
        with suppress(ConflictError):
            yield from self._link.call("branch", request, repeatable=True)

    def load(
        self, entry: Entry, near: State | None = None
    ) -> Steps[tuple[State, dict[str, Any], list[Any]]]:
        """A checkpoint's state, channel values and notes. Only what differs from `near` is sent."""
        head: Head | None = self._link.cache.get(self._cache_key)
        state = yield from self._read(entry.commit, near or (head or _NEW).state)
        if not near:
            self._remember(Head(state, entry))
        yield from self._learn(entry)

        values = {
            name: self._codec.decode(value) for name, value in entry.record.get("c", {}).items()
        }
        for name, text in state.facts.items():
            values[name] = self._codec.decode(json.loads(text))
        if entry.record.get("m"):
            values[_MESSAGES] = [message_of(self._codec, row) for row in state.rows]
        return state, values, (yield from self._notes(entry))

    def add_note(self, checkpoint_id: str, note: Any) -> Steps[None]:
        key = (self._context, checkpoint_id)
        if commit := self._ledger.commit_of(key):
            try:
                return (yield from self._attach(commit, [note]))
            except NotFoundError:  # The thread was deleted, and may have been made again.
                self._ledger.unlearn(key)
        entry = None if self._ledger.is_saving(key) else (yield from self.find(checkpoint_id))
        if commit := entry.commit if entry else self._ledger.hold(key, [note]):
            yield from self._attach(commit, [note])

    def save(
        self, record: dict[str, Any], values: dict[str, Any], changed: Container[str]
    ) -> Steps[None]:
        def attempt() -> Steps[Entry]:
            head = self._link.cache.get(self._cache_key) or (yield from self._read_head())
            try:
                return (yield from self._commit(head, dict(record), values, changed, early))
            except NotFoundError as error:
                self._link.cache.pop(self._cache_key)
                if head.state is _NEW.state:
                    raise
                raise ConflictError(f"the thread changed under a checkpoint: {error}") from error
            except BaseException:
                self._link.cache.pop(self._cache_key)
                raise

        with self._ledger.saving((self._context, record["id"])) as early:
            entry = yield from until_no_conflict(attempt)
        yield from self._learn(entry)

    def _commit(
        self,
        head: Head,
        record: dict[str, Any],
        values: dict[str, Any],
        changed: Container[str],
        notes: list[Any],
    ) -> Steps[Entry]:
        old, latest = head
        for is_read_again in (False, True):
            parent = yield from self._parent(Head(old, latest), record)
            record.pop("c", None)
            rows, facts = self._sort_values(parent, record, values, changed)
            for name in (agreed := _agreed(old, facts)):
                record.setdefault("c", {})[name] = json.loads(facts.pop(name))
            kept_ids, changes = _changes(old, rows, facts)
            if is_read_again or not (agreed or _rewrites(old, changes)):
                break
            # Forgetting moves no head, so `expect` can't tell that what we hold is out of date.
            old = yield from self._read(old.commit, old)
            if agreed:
                latest = yield from self.find(None)

        if latest and latest.greatest_id >= record["id"]:
            earlier = yield from self.find(record["id"])
            if earlier and earlier.commit == old.commit and not changes and earlier.says(record):
                # An attempt whose answer was lost, or the caller's own repeat.
                if notes != earlier.record.get("w"):
                    yield from self._attach(earlier.commit, notes)
                return earlier
            if earlier:
                notes = [*(yield from self._notes(earlier)), *notes]
            record["g"] = latest.greatest_id
        if "g" in record or (latest and "o" in latest.record):
            record["o"] = 1
        if notes:
            record["w"] = notes

        request = {"context": self._context, "metadata": record, "expect": old.commit, **changes}
        done = yield from self._write(request, _outranked(old, changes))
        entry, ids = Entry(done["commit"], record), kept_ids + done.get("message_ids", [])
        self._remember(
            Head(old._replace(commit=entry.commit, ids=ids, rows=rows, facts=facts), entry)
        )
        return entry

    def _write(self, request: dict[str, Any], outranked: str | None) -> Steps[Any]:
        """Raises `ConflictError` only if the branch has moved."""
        if "set" in request or "remove" in request:
            request["source"] = _SOURCE
        if outranked is not None:
            request["force"] = True
        problem = f"a checkpoint of {self._context} can't change the channel"
        try:
            # `expect` makes a repeat safe, and unlike a request id it takes no space.
            done = yield from self._send("commit", request)
        except DeniedError as error:
            if outranked is None:
                raise
            raise DeniedError(
                f"{problem} {outranked!r}: a user has set it, and {error}; "
                "unset that key, or use a token with --authority user"
            ) from error
        except ConflictError as error:
            if not (done := error.conflict).get("lost"):
                raise
        if lost := done.get("lost"):
            raise InvalidError(f"{problem} {lost[0]['key']!r}: {lost[0]['message']}")
        return done

    def _parent(self, head: Head, record: dict[str, Any]) -> Steps[Head]:
        """The checkpoint that the graph went on from, as it reads now."""
        old, latest = head
        if not (parent_id := record.get("p")):
            return _NEW
        if latest and (latest.commit, latest.id) == (old.commit, parent_id):
            return head
        if old is not _NEW.state and (entry := (yield from self.find(parent_id))):
            return Head((yield from self._read(entry.commit, old)), entry)
        if self._sightings.has(self._context, parent_id):
            self._refuse_revival(record["id"])
        return _NEW

    def _sort_values(
        self, parent: Head, record: dict[str, Any], values: dict[str, Any], changed: Container[str]
    ) -> tuple[list[Row], dict[str, str]]:
        """Into messages, facts, and those that go in `record`. What was forgotten stays so."""
        old, entry = parent
        before = entry.record if entry else {}
        # A channel with its parent's version has its parent's value.
        same = versions_in(before).items() & versions_in(record).items() if before else set()
        kept = {name for name, _ in same if name not in changed}
        # `update_state` has only just read the thread, so what it changes is meant.
        may_be_stale = record["md"].get("source") != "update"

        rows: list[Row] = []
        facts: dict[str, str] = {}
        cuts_seen: dict[str, int] = {}
        for name, value in values.items():
            aside = before.get("c", {}).get(name)
            stored = old.facts.get(name, "" if aside is None else to_text(aside))
            if value is None or name in _FLEETING:
                encoded = self._codec.encode(value)
                if len(text := to_text(encoded)) <= _FLEETING_LENGTH_MAX:
                    record.setdefault("c", {})[name] = encoded
                else:
                    facts[name] = text
            elif name == _MESSAGES and name in kept and "m" in before:
                record["m"], rows = 1, old.rows
            elif name == _MESSAGES and type(value) is list and all(map(is_message, value)):
                record["m"], rows = 1, rows_of(self._codec, value, old.rows)
                if may_be_stale:
                    rows = rows_with_cuts(self._codec, old.rows, rows)
            elif name in kept and stored and FORGOTTEN not in stored:
                facts[name] = stored
            elif name in kept and not stored and not (old.copy and name in old.copy.facts):
                continue  # It was forgotten whole.
            else:
                encoded = self._codec.encode(value)
                facts[name] = to_text(encoded)
                if count := facts[name].count(FORGOTTEN):
                    cuts_seen[name] = count
                if name in kept and stored:
                    facts[name] = stored
                elif may_be_stale and stored.count(FORGOTTEN) > before.get("k", {}).get(name, 0):
                    facts[name] = to_text(with_cuts(json.loads(stored), encoded))
        if cuts_seen:
            record["k"] = cuts_seen
        return rows, facts

    def _read_head(self) -> Steps[Head]:
        cursor = self.log()
        latest = yield from cursor.next()
        if not cursor.head:
            return _NEW
        return Head((yield from self._read(cursor.head, _NEW.state)), latest)

    def _read(self, commit: str, near: State) -> Steps[State]:
        copy = yield from self._link.read(self._context, commit, near.copy)
        held = near.copy.messages if near.copy else {}
        known = dict(zip(held, near.copy_rows, strict=True))
        rows = [
            known[key] if held.get(key) is data else row_of_stored(self._codec, marshal.loads(data))
            for key, data in copy.messages.items()
        ]
        facts = {
            name: to_text(fact["value"])
            for name, (fact, _) in zip(
                copy.facts, map(marshal.loads, copy.facts.values()), strict=True
            )
            if fact["source"] == _SOURCE and not fact.get("inherited_from")
        }
        return State(copy.commit, list(copy.messages), rows, facts, copy, rows)

    def _remember(self, head: Head) -> None:
        state = head.state
        size = sum(len(row.text) for row in state.rows) + sum(map(len, state.facts.values()))
        self._link.cache.put(
            self._cache_key, head, _MEMORY_FACTOR * max(size, state.copy.size if state.copy else 0)
        )

    def _learn(self, entry: Entry) -> Steps[None]:
        self._sightings.add(self._context, entry.id)
        return self._attach(
            entry.commit, self._ledger.learn((self._context, entry.id), entry.commit)
        )

    def _attach(self, commit: str, notes: list[Any]) -> Steps[None]:
        # A note that arrives twice reads as one.
        for note in notes:
            yield from self._send("note", {"context": self._context, "rev": commit, "note": note})

    def _send(self, operation: str, request: dict[str, Any]) -> Steps[Any]:
        about = {} if self.subject is None else {"subject": self.subject}
        return self._link.call(operation, request | about, repeatable=True)

    def _notes(self, entry: Entry) -> Steps[list[Any]]:
        answer = yield from self._link.call("note", {"context": self._context, "rev": entry.commit})
        attached = (each["note"] for each in answer.get("notes", ()))
        return [*entry.record.get("w", ()), *filter(is_note, attached)]
