"""Whom a graph's run is about."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config

from ..errors import InvalidError

# LangGraph copies no key with this prefix into a checkpoint's metadata.
_CARRIED = "__ctxvc_subject"


def subject_in(config: RunnableConfig | None, key: str | None) -> str | None:
    """The value of `key` in a run's runtime context, or else its configuration or metadata.

    With no `config`, this reads that of the run that is under way, if any.
    """
    if key is None:
        return None
    config = config or ensure_config()
    configurable = config.get("configurable", {})
    context = getattr(configurable.get("__pregel_runtime"), "context", None)
    for holder in context, configurable, config.get("metadata"):
        with suppress(KeyError, AttributeError):
            value = holder[key] if isinstance(holder, Mapping) else getattr(holder, key)
            if value is not None:
                return _checked(key, value)
    carried: str | None = configurable.get(_CARRIED)
    return carried


def _checked(key: str, value: object) -> str:
    # Many users would share the text of NaN, and nobody could ask for that of a plain object.
    text = str(value)
    is_number = isinstance(value, int | float) and text != "nan"
    if not text or not (is_number or type(value).__str__ is not object.__str__):
        raise InvalidError(f"the run's {key!r} can't be a subject's id; pass a string or a number")
    return text


def carry(subject: str | None, parent_config: RunnableConfig | None) -> None:
    """LangGraph saves the copy of a checkpoint with its parent's config, and not the caller's."""
    if parent_config and subject is not None:
        parent_config["configurable"][_CARRIED] = subject
