from __future__ import annotations

from .._cache import Cache

_BYTES_MAX = 16 * 1024 * 1024


class Sightings:
    """The checkpoints that a saver has lately read or written.

    If one of them has left the store, its thread was deleted or forgotten, and a run that goes on
    from it would bring the old state back.
    """

    def __init__(self) -> None:
        # Whether each was stored, by context and id. One that was refused was not.
        self._checkpoints: Cache[tuple[str, str], bool] = Cache(_BYTES_MAX)
        self._last: Cache[str, str] = Cache(_BYTES_MAX)

    def add(self, context: str, checkpoint_id: str) -> None:
        self._checkpoints.put((context, checkpoint_id), True)
        self._last.put(context, checkpoint_id)

    def add_refused(self, context: str, checkpoint_id: str) -> None:
        """Its run may go on to a child, which must be refused too."""
        self._checkpoints.put((context, checkpoint_id), False)

    def has(self, context: str, checkpoint_id: str) -> bool:
        return self._checkpoints.get((context, checkpoint_id)) is not None

    def was_stored(self, context: str, checkpoint_id: str) -> bool:
        return bool(self._checkpoints.get((context, checkpoint_id)))

    def last_in(self, context: str) -> str | None:
        return self._last.get(context)

    def note_empty(self, context: str) -> None:
        """A run has found the thread empty, and starts afresh."""
        self._last.pop(context)
