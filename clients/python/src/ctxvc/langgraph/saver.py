"""A LangGraph checkpointer."""

from __future__ import annotations

import builtins
from bisect import insort
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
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
from ._copying import places_in, version_number, with_numbered_versions
from ._ledger import Ledger
from ._subjects import carried, subject_in
from ._thread import Thread, Writes

_PAGE = 64
_VERSION_TABLES = ("channel_versions", "versions_seen")


class CtxvcSaver(BaseCheckpointSaver[Any]):
    """Keeps each thread as the context `PREFIX/THREAD`, with a commit for each checkpoint.

    With `prefix=None`, a thread's id is its context's whole name.
    It serves both `invoke` and `ainvoke`, with either kind of client.
    """

    def __init__(
        self,
        client: BaseClient | None = None,
        *,
        prefix: str | None = "langgraph",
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
        self._prefix = None if prefix is None else checked_prefix(prefix)
        self._subject_key = subject_key
        self._ledger: Ledger[Writes] = Ledger()

    def context(self, thread_id: object) -> str:
        """The name under which `ctxvc` and the client know a thread."""
        return context_name(self._prefix, str(thread_id)) if self._prefix else str(thread_id)

    def get_next_version(self, current: Any, channel: None = None) -> Any:
        # A thread from another saver may have versions that are texts, which must stay comparable.
        if isinstance(current, str):
            return f"{version_number(current) + 1:032}"
        return (current or 0) + 1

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
        """Erases the thread, with its subgraphs, from the disk."""
        run(self._delete_thread(thread_id))

    async def adelete_thread(self, thread_id: str) -> None:
        await run_async(self._delete_thread(thread_id))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        run(self._copy_thread(source_thread_id, target_thread_id))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await run_async(self._copy_thread(source_thread_id, target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Erases the threads' earlier checkpoints, or with the strategy "delete" the threads."""
        run(self._prune(thread_ids, strategy))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await run_async(self._prune(thread_ids, strategy))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Takes the runs' checkpoints out of every thread. They stay in the contexts' history."""
        run(self._delete_for_runs(run_ids))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await run_async(self._delete_for_runs(run_ids))

    def copy_from(
        self, source: BaseCheckpointSaver[Any], thread_ids: Sequence[str] | None = None
    ) -> int:
        """Copies these threads, or all, from another saver, with their history and interrupts.

        A second call copies only what is missing. Returns how many checkpoints it has copied.
        If some threads can't be copied, it copies the rest and then raises `InvalidError`.
        """
        scopes = [None] if thread_ids is None else [_config((it, None), None) for it in thread_ids]
        places = sorted(place for scope in scopes for place in places_in(source, scope))
        count, problems = 0, []
        for thread_id, group in groupby(places, key=lambda place: place[0]):
            try:
                count += self._copy_thread_from(source, thread_id, [place[1:] for place in group])
            except InvalidError as error:
                problems.append(f"thread {thread_id!r}: {error}")
        if problems:
            raise InvalidError(
                f"copied all but {len(problems)} of the threads; to take one afresh, delete it "
                f"here first. {'; '.join(problems[:10])}"
            )
        return count

    def _copy_thread_from(
        self, source: BaseCheckpointSaver[Any], thread_id: str, wanted: Sequence[tuple[str, str]]
    ) -> int:
        """`wanted` has the checkpoints' ids and namespaces, the oldest first."""
        stored = run(self._stored_in(self.context(thread_id)))
        # A task may have written to a namespace's last checkpoint since that was copied.
        last = {key[1]: key for key in wanted if key in stored}
        count = 0
        for key in wanted:
            is_new = key not in stored
            if is_new or key == last[key[1]]:
                found = source.get_tuple(_config((thread_id, key[1]), key[0]))
                if found:
                    run(self._copy_checkpoint(found, is_new))
                    count += is_new
        return count

    @property
    def _codec(self) -> Codec:
        # LangGraph copies a saver to give it another `serde`.
        return Codec(self.serde)

    def _thread(self, thread_id: object, subject: str | None = None) -> Thread:
        return Thread(self._link, self._ledger, self._codec, self.context(thread_id), subject)

    def _render(self, config: RunnableConfig, options: dict[str, Any]) -> Steps[Any]:
        """A prompt of the state that the node with this config runs on."""
        names = config["configurable"]
        if names.get("__pregel_durability") == "exit":
            raise InvalidError(
                'a prompt is made from the saved thread, so run without durability="exit"'
            )
        ns = names["checkpoint_ns"].rpartition("|")[0]  # Its last part is the node's own.
        return self._thread(names["thread_id"]).render(ns, names["checkpoint_map"][ns], options)

    def _contexts(self, thread_id: object = None) -> Steps[builtins.list[tuple[str, Any]]]:
        """The contexts of one thread or of all, each with its thread's id.

        In 0.1.0 a subgraph had a context of its own, under its thread's.
        """
        if thread_id is not None and not self._prefix:
            return [(str(thread_id), thread_id)]
        prefix = (self._prefix or "") if thread_id is None else self.context(thread_id)
        answer = yield from self._link.call("ls", {"prefix": prefix})
        names = [context["name"] for context in answer.get("contexts", ())]
        if not self._prefix:
            return [(name, name) for name in names]
        return [
            (name, ids[0] if thread_id is None else thread_id)
            for name in names
            if len(ids := ids_in(self._prefix, name)) in (1, 2)
        ]

    def _get_tuple(self, config: RunnableConfig) -> Steps[CheckpointTuple | None]:
        subject = subject_in(config, self._subject_key)
        return self._load(_place_in(config), get_checkpoint_id(config), subject)

    def _load(
        self, place: _Place, checkpoint_id: str | None, subject: str | None = None
    ) -> Steps[CheckpointTuple | None]:
        loaded = yield from self._thread(place[0]).load(place[1] or "", checkpoint_id)
        if not loaded:
            return None
        found, values = loaded
        heading, decode = found["heading"], self._codec.decode
        parent = heading.get("parent")
        return CheckpointTuple(
            config=_config(place, heading["id"], subject),
            checkpoint={**decode(heading["fields"]), "id": heading["id"], "channel_values": values},  # type: ignore[typeddict-item]
            metadata=decode(heading["metadata"]),
            parent_config=_config(place, parent, subject) if parent else None,
            pending_writes=[
                (call["task"], write["channel"], decode(write["value"]))
                for call in found["writes"]
                for write in call["writes"]
            ],
        )

    def _delta_history(
        self, config: RunnableConfig, channels: Sequence[str]
    ) -> Steps[dict[str, Any]]:
        # LangGraph's own walk takes a missing ancestor for the start, and loads too little.
        histories: dict[str, Any] = {channel: {"writes": []} for channel in channels}
        unseeded = set(channels)
        found = yield from self._get_tuple(config)
        while unseeded and found and found.parent_config:
            if not (found := (yield from self._get_tuple(found.parent_config))):
                raise InvalidError(
                    f"{self.context(_place_in(config)[0])} has lost a checkpoint that its delta "
                    "channels are rebuilt from; restore it from a backup, or delete the thread"
                )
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
        is_copy: bool = False,
    ) -> Steps[RunnableConfig]:
        place, encode = _place_in(config), self._codec.encode
        subject = subject_in(config, self._subject_key)
        fields = {
            name: value if name in _VERSION_TABLES else encode(value)
            for name, value in checkpoint.items()
            if name not in ("id", "channel_values")
        }
        heading = {
            "ns": place[1],
            "id": checkpoint["id"],
            "parent": get_checkpoint_id(config),
            "fields": fields,
            "metadata": encode(dict(get_checkpoint_metadata(config, metadata))),
        }
        thread = self._thread(place[0], subject)
        yield from thread.save(heading, checkpoint["channel_values"], new_versions, is_copy)
        return _config(place, checkpoint["id"], subject)

    def _put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str,
    ) -> Steps[None]:
        thread_id, ns = _place_in(config)
        thread = self._thread(thread_id, subject_in(config, self._subject_key))
        checkpoint_id = config["configurable"]["checkpoint_id"]
        return thread.add_writes(ns or "", checkpoint_id, task_id, task_path, writes)

    def _delete_thread(self, thread_id: str) -> Steps[None]:
        for context, _ in (yield from self._contexts(thread_id)):
            with suppress(NotFoundError):
                yield from self._link.call("drop", {"context": context}, repeatable=True)

    def _copy_thread(self, source_id: str, target_id: str) -> Steps[None]:
        for context, _ in (yield from self._contexts(source_id)):
            request = {"context": context, "target": self.context(target_id)}
            yield from self._link.call("checkpoint/copy", request)

    def _prune(self, thread_ids: Sequence[str], strategy: str) -> Steps[None]:
        if strategy not in ("keep_latest", "delete"):
            raise InvalidError(f'{strategy!r} is no strategy; use "keep_latest" or "delete"')
        for thread_id in thread_ids:
            if strategy == "delete":
                yield from self._delete_thread(thread_id)
                continue
            for context, _ in (yield from self._contexts(thread_id)):
                request = {"context": context, "keep_latest": True}
                yield from self._link.call("checkpoint/remove", request)

    def _delete_for_runs(self, run_ids: Sequence[str]) -> Steps[None]:
        runs = [str(each) for each in run_ids]
        for context, _ in (yield from self._contexts()) if runs else ():
            yield from self._link.call("checkpoint/remove", {"context": context, "runs": runs})

    def _stored_in(self, context: str) -> Steps[set[tuple[str, str]]]:
        stored: set[tuple[str, str]] = set()
        page: str | None = ""
        while page is not None:
            answer = yield from self._link.call(
                "checkpoint/list", {"context": context, "page": page}
            )
            stored.update((each["id"], each["ns"]) for each in answer["checkpoints"])
            page = answer.get("next")
        return stored

    def _copy_checkpoint(self, found: CheckpointTuple, is_new: bool) -> Steps[None]:
        place, checkpoint = _place_in(found.config), with_numbered_versions(found.checkpoint)
        subject = subject_in({"metadata": dict(found.metadata)}, self._subject_key)
        writes = found.pending_writes or []
        if is_new:
            parent = _config(
                place, found.parent_config and get_checkpoint_id(found.parent_config), subject
            )
            yield from self._put(
                parent, checkpoint, found.metadata, checkpoint["channel_versions"], is_copy=True
            )
        elif (own := (yield from self._load(place, checkpoint["id"]))) and len(
            own.pending_writes or ()
        ) >= len(writes):
            return
        # The metadata names who made the checkpoint, and someone else may have resumed it.
        if any(write[1] == "__resume__" for write in writes):
            subject = None
        # A saver doesn't tell a task's path, which orders the writes, so their order stands in.
        for order, (task, each) in enumerate(groupby(writes, key=lambda write: write[0])):
            config = _config(place, checkpoint["id"], subject)
            yield from self._put_writes(config, [it[1:] for it in each], task, f"{order:06}")


_Place = tuple[Any, str | None]
"""A thread's id and a namespace."""


def _place_in(config: RunnableConfig) -> _Place:
    return config["configurable"]["thread_id"], config["configurable"].get("checkpoint_ns") or ""


def _config(place: _Place, checkpoint_id: Any, subject: str | None = None) -> RunnableConfig:
    names = {"thread_id": place[0], "checkpoint_ns": place[1], "checkpoint_id": checkpoint_id}
    given = {name: value for name, value in names.items() if value is not None}
    return {"configurable": given | carried(subject)}


class _Source:
    """One context's checkpoints, the greatest id first."""

    def __init__(self, thread_id: Any, request: dict[str, Any]) -> None:
        self.thread_id = thread_id
        self.request = request
        self.headings: list[Any] = []
        self.page: str | None = ""


class _Listing:
    """The checkpoints of several contexts, merged so that the greatest id comes first."""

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
        self._subject = subject_in(config, saver._subject_key) if config else None
        self._wanted = wanted or {}
        self._before = get_checkpoint_id(before) if before else None
        self._left = limit
        # Those that have a checkpoint left, with the greatest id last.
        self._sources: list[_Source] | None = None

    def next(self) -> Steps[CheckpointTuple | None]:
        if self._sources is None:
            self._sources = []
            for source in (yield from self._open()):
                yield from self._queue(self._sources, source)
        while self._sources and (self._left is None or self._left > 0):
            source = self._sources.pop()
            heading = source.headings.pop()
            yield from self._queue(self._sources, source)
            metadata = self._saver._codec.decode(heading["metadata"]) if self._wanted else {}
            if any(metadata.get(key) != value for key, value in self._wanted.items()):
                continue
            place = (source.thread_id, heading["ns"])
            if found := (yield from self._saver._load(place, heading["id"], self._subject)):
                self._left = self._left and self._left - 1
                return found
        return None

    def _open(self) -> Steps[list[_Source]]:
        saver = self._saver
        thread_id, ns = self._scope.get("thread_id"), self._scope.get("checkpoint_ns")
        if thread_id is not None and ns is not None:
            contexts = [(saver.context(thread_id), thread_id)]
        else:
            contexts = yield from saver._contexts(thread_id)
        query = {"ns": ns, "id": self._scope.get("checkpoint_id"), "before": self._before}
        return [_Source(own_id, {"context": context, **query}) for context, own_id in contexts]

    def _queue(self, sources: list[_Source], source: _Source) -> Steps[None]:
        if not source.headings and source.page is not None:
            request = source.request | {"page": source.page, "limit": _PAGE}
            answer = yield from self._saver._link.call("checkpoint/list", request)
            source.headings, source.page = answer["checkpoints"][::-1], answer.get("next")
        if source.headings:
            insort(sources, source, key=lambda it: it.headings[-1]["id"])
