from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from .._cache import Cache

_BYTES_MAX = 16 * 1024 * 1024
_EARLY_CHECKPOINTS_MAX = 100_000

W = TypeVar("W")


class Key(NamedTuple):
    context: str
    ns: str
    id: str


class Ledger(Generic[W]):
    """The checkpoints that a saver has lately met, and the writes that have come before theirs.

    LangGraph saves in the background, so a task's writes can overtake their checkpoint. They mean
    nothing without it, and wait here.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # Whether each was stored. One that was refused was not.
        self._met: Cache[Key, bool] = Cache(_BYTES_MAX)
        self._last_outer: Cache[str, Key] = Cache(_BYTES_MAX)
        self.receipts: Cache[Key, Any] = Cache(_BYTES_MAX)
        """Of the prompts that were made from checkpoints, for the commits of their children."""
        self._saving: list[Key] = []
        self._early: dict[Key, list[W]] = {}

    def learn(self, key: Key) -> list[W]:
        """Notes that the checkpoint is stored, and returns the writes that were waiting for it."""
        with self._lock:
            self._met.put(key, True)
            if not key.ns:
                self._last_outer.put(key.context, key)
            return self._early.pop(key, [])

    def note_refused(self, key: Key) -> None:
        """Its run may go on to a child, which must be refused too."""
        self._met.put(key, False)

    def note_empty(self, context: str) -> None:
        """A run has found the thread empty, and starts afresh."""
        self._last_outer.pop(context)

    def origin_of(self, key: Key, parent: str | None, outer: str | None) -> Key | None:
        """A checkpoint that was met, and that the state of this one comes from.

        If it has left the store, its thread was deleted or forgotten, and this one would bring the
        old state back.
        """
        # No run makes an id twice, so one that was stored before is being put back on purpose.
        if self._met.get(key) or not (parent or outer):
            return None
        origin = key._replace(id=parent) if parent else Key(key.context, "", outer or "")
        if self._met.get(origin) is not None:
            return origin
        # The outer graph's checkpoint may still be on its way, and the one before it stands in.
        return None if parent else self._last_outer.get(key.context)

    @contextmanager
    def saving(self, key: Key) -> Iterator[list[W]]:
        """Gives the writes that were waiting, which wait again if the checkpoint fails."""
        with self._lock:
            early = self._early.pop(key, [])
            self._saving.append(key)
        try:
            yield early
        except BaseException:
            with self._lock:
                self._early.setdefault(key, []).extend(early)
            raise
        finally:
            with self._lock:
                self._saving.remove(key)

    def is_stored(self, key: Key) -> bool:
        return bool(self._met.get(key))

    def was_refused(self, key: Key) -> bool:
        return self._met.get(key) is False

    def is_to_come(self, key: Key) -> bool:
        """Whether it is being saved, or follows a checkpoint that is."""
        with self._lock:
            return any(each[:2] == key[:2] and each.id <= key.id for each in self._saving)

    def hold(self, key: Key, writes: W) -> bool:
        """Returns false, and holds nothing, if the checkpoint has arrived after all."""
        with self._lock:
            if self._met.get(key):
                return False
            if key not in self._early and len(self._early) >= _EARLY_CHECKPOINTS_MAX:
                del self._early[next(iter(self._early))]  # Its checkpoint never came.
            self._early.setdefault(key, []).append(writes)
            return True
