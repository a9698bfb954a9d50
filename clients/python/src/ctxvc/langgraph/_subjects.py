"""Whom a graph's run is about."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config


def subject_in(config: RunnableConfig | None, key: str | None) -> str | None:
    """The value of `key` in a run's configuration, its metadata or its runtime context.

    With no `config`, this reads that of the run that is under way, if any.
    """
    if key is None:
        return None
    config = config or ensure_config()
    configurable = config.get("configurable", {})
    context = getattr(configurable.get("__pregel_runtime"), "context", None)
    for holder in configurable, config.get("metadata"), context:
        with suppress(KeyError, AttributeError):
            value = holder[key] if isinstance(holder, Mapping) else getattr(holder, key)
            if value is not None:
                return str(value)
    return None
