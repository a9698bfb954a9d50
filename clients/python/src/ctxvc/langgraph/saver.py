"""A LangGraph checkpointer."""

from __future__ import annotations

import builtins
from bisect import insort
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from .._names import checked_prefix, context_name, ids_in
from .._steps import Steps, run, run_async
from ..client import BaseClient, link_of
from ..errors import InvalidError, NotFoundError
from ._codec import Codec
from ._ledger import Ledger
from ._log import Cursor
from ._record import Entry, checkpoint_in, make_note, make_record, metadata_in, writes_in
from ._sightings import Sightings
from ._subjects import carry, subject_in
from ._thread import State, Thread


class CtxvcSaver(BaseCheckpointSaver[int]):
    """Keeps each thread as the context `PREFIX/THREAD`, with a commit for each checkpoint.

    It serves both `invoke` and `ainvoke`, with either kind of client.
    """

    def __init__(
        self,
        client: BaseClient | None = None,
        *,
        prefix: str = "langgraph",
        serde: JsonPlusSerializer | None = None,
        subject_key: str | None = None,
    ) -> None:
        if serde is not None and not isinstance(serde, JsonPlusSerializer):
            raise InvalidError(
                "serde must be a JsonPlusSerializer: plain values are stored as JSON so that "
                "`forget` can reach them, and no other serializer could encrypt or change that"
            )
        super().__init__(serde=serde)
        self._link = link_of(client)
        self._prefix = checked_prefix(prefix)
        self._subject_key = subject_key
        self._ledger = Ledger()
        self._sightings = Sightings()

    def context(self, thread_id: object, checkpoint_ns: str = "") -> str:
        """The name under which `ctxvc` and the client know a thread."""
        return context_name(self._prefix, str(thread_id), *filter(None, [checkpoint_ns]))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return run(self._get_tuple(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await run_async(self._get_tuple(config))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        listing = _Listing(self, config, filter, before, limit)
        while found := run(listing.next()):
            yield found

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        listing = _Listing(self, config, filter, before, limit)
        while found := await run_async(listing.next()):
            yield found

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return run(self._put(config, checkpoint, metadata, new_versions))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await run_async(self._put(config, checkpoint, metadata, new_versions))

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        run(self._put_writes(config, writes, task_id, task_path))

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await run_async(self._put_writes(config, writes, task_id, task_path))

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> dict[str, Any]:
        """For each channel, its last value before the checkpoint, if any, and the writes since."""
        return run(self._delta_history(config, channels))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> dict[str, Any]:
        return await run_async(self._delta_history(config, channels))

    def delete_thread(self, thread_id: str) -> None:
        """Erases the thread, in all of its namespaces, from the disk.

        On PostgreSQL, bytes can stay in free space and the WAL: see docs/postgres.md.
        """
        run(self._delete_thread(thread_id))

    async def adelete_thread(self, thread_id: str) -> None:
        await run_async(self._delete_thread(thread_id))

    @property
    def _codec(self) -> Codec:
        # LangGraph copies a saver to give it another `serde`.
        return Codec(self.serde)

    def _thread(self, place: _Place) -> Thread:
        return Thread(self._link, self._ledger, self._sightings, self._codec, self.context(*place))

    def _thread_to_write(self, config: RunnableConfig) -> Thread:
        place = _place_in(config)
        branch = self._link.branch_of(self.context(place[0]))
        if branch != "main" and self._link.branch_of(self.context(*place)) == "main":
            raise InvalidError(
                f"a subgraph's checkpoints are in a context of their own, which the branch "
                f"{branch!r} doesn't cover; run the graph outside the sandbox, or compile the "
                "subgraph with checkpointer=False"
            )
        thread = self._thread(place)
        thread.subject = subject_in(config, self._subject_key)
        return thread

    def _contexts(self, prefix: str) -> Steps[builtins.list[str]]:
        answer = yield from self._link.call("ls", {"prefix": prefix})
        return [context["name"] for context in answer.get("contexts", ())]

    def _get_tuple(self, config: RunnableConfig) -> Steps[CheckpointTuple | None]:
        place = _place_in(config)
        entry = yield from self._thread(place).find(get_checkpoint_id(config))
        if not entry:
            return None
        found, _ = yield from self._load(place, entry, None)
        carry(subject_in(config, self._subject_key), found.parent_config)
        return found

    def _load(
        self, place: _Place, entry: Entry, near: State | None
    ) -> Steps[tuple[CheckpointTuple, State]]:
        state, values, notes = yield from self._thread(place).load(entry, near)
        codec, record = self._codec, entry.record
        found = CheckpointTuple(
            config=_config(place, entry.id),
            checkpoint=checkpoint_in(codec, record, values),
            metadata=metadata_in(codec, record),
            parent_config=_config(place, record["p"]) if "p" in record else None,
            pending_writes=writes_in(codec, notes),
        )
        return found, state

    def _delta_history(
        self, config: RunnableConfig, channels: Sequence[str]
    ) -> Steps[dict[str, Any]]:
        # LangGraph's own walk takes a missing ancestor for the start, and loads too little.
        place = _place_in(config)
        thread = self._thread(place)
        histories: dict[str, Any] = {channel: {"writes": []} for channel in channels}
        unseeded, cursor, state = set(channels), thread.log(), None
        entry = yield from thread.find(get_checkpoint_id(config))
        while unseeded and entry and (parent_id := entry.record.get("p")):
            # One that was put again comes later in the log than its child.
            entry = (yield from cursor.seek(parent_id)) or (yield from thread.find(parent_id))
            if not entry:
                raise InvalidError(
                    f"{self.context(*place)} has lost a checkpoint that its delta channels are "
                    "rebuilt from; restore it from a backup, or delete the thread"
                )
            found, state = yield from self._load(place, entry, state)
            for write in reversed(found.pending_writes or ()):
                if write[1] in unseeded:
                    histories[write[1]]["writes"].append(write)
            values = found.checkpoint["channel_values"]
            for channel in unseeded & values.keys():
                histories[channel]["seed"] = values[channel]
            unseeded -= values.keys()
        for history in histories.values():
            history["writes"].reverse()
        return histories

    def _put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> Steps[RunnableConfig]:
        place = _place_in(config)
        metadata = get_checkpoint_metadata(config, metadata)
        record = make_record(self._codec, checkpoint, metadata, get_checkpoint_id(config))
        thread = self._thread_to_write(config)
        outer_id = metadata.get("parents", {}).get("")
        if place[1] and outer_id and "p" not in record:
            yield from thread.refuse_if_gone(self._thread((place[0], "")), outer_id, record["id"])
        yield from thread.save(record, checkpoint["channel_values"], new_versions)
        if "counters_since_delta_snapshot" in metadata:
            yield from thread.keep_history()
        return _config(place, checkpoint["id"])

    def _put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str,
    ) -> Steps[None]:
        note = make_note(self._codec, task_id, task_path, writes)
        return self._thread_to_write(config).add_note(config["configurable"]["checkpoint_id"], note)

    def _delete_thread(self, thread_id: str) -> Steps[None]:
        # A subgraph may have started meanwhile. None can once the outer graph's context has gone.
        for _ in range(2):
            for context in (yield from self._contexts(self.context(thread_id))):
                with suppress(NotFoundError):
                    yield from self._link.call("drop", {"context": context}, repeatable=True)


_Place = tuple[Any, str]
"""A thread's id and a namespace."""


def _place_in(config: RunnableConfig) -> _Place:
    return config["configurable"]["thread_id"], config["configurable"].get("checkpoint_ns") or ""


def _config(place: _Place, checkpoint_id: str) -> RunnableConfig:
    return {
        "configurable": {
            "thread_id": place[0],
            "checkpoint_ns": place[1],
            "checkpoint_id": checkpoint_id,
        }
    }


class _Listing:
    """The logs of several contexts, merged so that the greatest id comes first."""

    def __init__(
        self,
        saver: CtxvcSaver,
        config: RunnableConfig | None,
        wanted: dict[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> None:
        self._saver = saver
        self._scope = (config or {}).get("configurable", {})
        self._wanted = wanted or {}
        self._before = get_checkpoint_id(before) if before else None
        self._left = limit
        # The next checkpoint of each context, with the greatest id last.
        self._fronts: list[tuple[Entry, _Place, Cursor]] | None = None
        self._last: tuple[_Place, State] | None = None

    def next(self) -> Steps[CheckpointTuple | None]:
        if self._fronts is None:
            self._fronts = []
            for place in (yield from self._places()):
                yield from self._advance(self._fronts, place, self._saver._thread(place).log())
        while self._fronts and (self._left is None or self._left > 0):
            entry, place, cursor = self._fronts.pop()
            yield from self._advance(self._fronts, place, cursor)
            if self._matches(entry):
                near = self._last[1] if self._last and self._last[0] == place else None
                found, state = yield from self._saver._load(place, entry, near)
                self._last = (place, state)
                self._left = self._left and self._left - 1
                return found
        return None

    def _advance(
        self, fronts: list[tuple[Entry, _Place, Cursor]], place: _Place, cursor: Cursor
    ) -> Steps[None]:
        entry = yield from cursor.next()
        if entry and entry.greatest_id >= (self._scope.get("checkpoint_id") or ""):
            insort(fronts, (entry, place, cursor), key=lambda front: front[0].id)

    def _places(self) -> Steps[list[_Place]]:
        saver = self._saver
        thread_id, namespace = self._scope.get("thread_id"), self._scope.get("checkpoint_ns")
        if thread_id is not None and namespace is not None:
            return [(thread_id, namespace)]
        names = yield from saver._contexts(
            saver._prefix if thread_id is None else saver.context(thread_id)
        )
        found = (ids_in(saver._prefix, name) for name in names)
        places = [(ids[0], "".join(ids[1:])) for ids in found if len(ids) in (1, 2)]
        return [place for place in places if namespace in (None, place[1])]

    def _matches(self, entry: Entry) -> bool:
        if (self._before and entry.id >= self._before) or (
            self._scope.get("checkpoint_id") or entry.id
        ) != entry.id:
            return False
        metadata = metadata_in(self._saver._codec, entry.record)
        return all(metadata.get(key) == value for key, value in self._wanted.items())
