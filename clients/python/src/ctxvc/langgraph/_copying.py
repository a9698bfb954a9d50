"""Reads every checkpoint of another saver, in the order of their writing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, ChannelVersions, Checkpoint

_PAGE = 200

Place = tuple[str, str, str]
"""A thread's id, a checkpoint's id and a namespace."""


def places_in(source: BaseCheckpointSaver[Any], config: RunnableConfig | None) -> set[Place]:
    """The saver for PostgreSQL fetches a whole listing at once, so that one is read in pages."""
    pages = any(".postgres" in kind.__module__ for kind in type(source).__mro__)
    places: set[Place] = set()
    before: RunnableConfig | None = None
    limit = _PAGE
    while True:
        page = list(_places(source, config, before, limit if pages else None))
        places.update(page)
        if not pages or len(page) < limit:
            return places
        # The page may end among several checkpoints with one id, so the next overlaps it.
        if len(ids := sorted({place[1] for place in page})) > 1:
            before = {"configurable": {"checkpoint_id": ids[1]}}
        else:
            limit *= 2


def _places(
    source: BaseCheckpointSaver[Any],
    config: RunnableConfig | None,
    before: RunnableConfig | None,
    limit: int | None,
) -> Iterator[Place]:
    for each in source.list(config, before=before, limit=limit):
        names = each.config["configurable"]
        yield str(names["thread_id"]), names["checkpoint_id"], names.get("checkpoint_ns", "")


def with_numbered_versions(checkpoint: Checkpoint) -> Checkpoint:
    """LangGraph's own savers write a version as a long text: a number, and random digits."""

    def numbered(versions: ChannelVersions) -> ChannelVersions:
        return {name: version_number(version) for name, version in versions.items()}

    return {
        **checkpoint,
        "channel_versions": numbered(checkpoint["channel_versions"]),
        "versions_seen": {node: numbered(it) for node, it in checkpoint["versions_seen"].items()},
    }


def version_number(version: str | int | float) -> int:
    return int(version.partition(".")[0] or 0) if isinstance(version, str) else int(version)
