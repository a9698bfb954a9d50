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


def carried(subject: str | None) -> dict[str, str]:
    """Members for each config that a saver hands out, so that a write with it names its caller."""
    return {} if subject is None else {_CARRIED: subject}


def _is_placeholder(label: str) -> bool:
    return label.startswith("{") and label.endswith("}")


def checked_template(template: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(template, str) or not any(map(_is_placeholder, template)):
        raise InvalidError(
            f'{template!r} names no subject; give a tuple such as ("memories", "{{user_id}}")'
        )
    return tuple(template)


def subjects_named(template: tuple[str, ...], namespace: tuple[str, ...]) -> list[str]:
    """The labels in the template's placeholders, if the namespace starts as the template does."""
    pairs = list(zip(template, namespace, strict=False))
    if len(pairs) < len(template):
        return []
    if any(wanted not in ("*", label) and not _is_placeholder(wanted) for wanted, label in pairs):
        return []
    return [label for wanted, label in pairs if _is_placeholder(wanted)]
