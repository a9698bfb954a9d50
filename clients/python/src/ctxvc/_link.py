"""Calls to the daemon: the default branch, request ids, reconnecting and retrying."""

from __future__ import annotations

import copy
import json
import os
import random
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ._address import Address
from ._cache import Cache
from ._copy import Copy, mend
from ._http import Connection, Pool, Response
from ._json import to_bytes
from ._steps import Block, Pause, Steps, T
from ._traits import TRAITS
from .errors import (
    ConflictError,
    CtxvcError,
    DeniedError,
    InvalidError,
    OutcomeUnknownError,
    UnavailableError,
    error_for,
)

_CONFLICTS_MAX = 100
_WATCH_SECONDS_MAX = 30
_PAUSE_SECONDS_MIN = 0.01
_PAUSE_SECONDS_MAX = 1.0


def _error_in(response: Response) -> CtxvcError:
    error: CtxvcError
    try:
        answer = json.loads(response.body)
        if response.status == 409:
            error = ConflictError(answer["message"])
            error.conflict = answer
        else:
            error = error_for(answer["error"]["code"], answer["error"]["message"])
            error.report = answer["error"].get("report")
    except (ValueError, KeyError, TypeError):
        # A proxy that fails can't tell whether the daemon got the request.
        kind = OutcomeUnknownError if response.status >= 500 else CtxvcError
        error = kind(f"the answer, with status {response.status}, is not from ctxvcd")
    return error


class _Route(NamedTuple):
    address: Address
    pool: Pool


class _Routes:
    """The daemons of one store, and which of them calls try first."""

    def __init__(self, addresses: list[Address]) -> None:
        self.all = [_Route(address, Pool()) for address in addresses]
        self._first = 0

    def in_order(self) -> list[_Route]:
        first = self._first
        return self.all[first:] + self.all[:first]

    def leave(self, route: _Route) -> None:
        """Calls that fail together move on by one, not by one each."""
        if self.all[first := self._first] is route:
            self._first = (first + 1) % len(self.all)


class Link:
    """Thread-safe, and shared by blocking and asynchronous callers."""

    def __init__(
        self, addresses: list[Address], timeout: float | None, retry_for: float, cache_bytes: int
    ) -> None:
        self._routes = _Routes(addresses)
        self._timeout = timeout
        self._retry_for = retry_for
        self._author = os.environ.get("CTXVC_AUTHOR")
        self.cache: Cache[tuple[str, ...], Any] = Cache(cache_bytes)
        # By context; None stands for all of them.
        self._branches = {
            os.environ.get("CTXVC_CONTEXT") or None: os.environ.get("CTXVC_BRANCH", "")
        }

    def close(self) -> None:
        for route in self._routes.all:
            route.pool.close()
        self.cache.clear()

    def on_branch(self, context: str, branch: str) -> Link:
        """A link with another default branch for one context, and the same connections."""
        link = copy.copy(self)
        link._branches = {**self._branches, context: branch}
        return link

    def branch_of(self, context: str | None) -> str:
        return self._branches.get(context) or self._branches.get(None) or "main"

    def call(self, name: str, request: dict[str, Any], *, repeatable: bool = False) -> Steps[Any]:
        """Takes `request` over. `repeatable` vouches that a write needs no request id."""
        traits = TRAITS[name]
        only_reads = traits.only_reads(request)
        branch = self.branch_of(request.get("context"))
        if branch != "main":
            if name == "import":
                raise InvalidError(f"import writes only to main, and the branch is {branch!r}")
            if name in ("drop", "expire"):
                raise InvalidError(
                    f"{name} acts on the whole context, and this client is on the branch "
                    f"{branch!r}; use a client that is on main"
                )
            member = traits.ambient
            if member and not request.get(member) and not request.get("delete"):
                request[member] = branch
        if name == "stop" and len(self._routes.all) > 1:
            raise InvalidError("stop ends one daemon; use a client that has only its address")
        if self._author and traits.author and not request.get("author"):
            request["author"] = self._author
        repeatable = repeatable or traits.effect == "idempotent" or only_reads
        if not repeatable and traits.effect == "keyed":
            request["request_id"] = request.get("request_id") or secrets.token_urlsafe(16)
            repeatable = True
        if name in ("drop", "forget"):
            self.cache.clear()
        try:
            return (yield from self._persist(name, to_bytes(request), repeatable))
        except OutcomeUnknownError as error:
            if only_reads:
                raise UnavailableError(*error.args) from error.__cause__
            error.request_id = request.get("request_id")
            raise

    def read(self, context: str, rev: str, held: Copy | None) -> Steps[Copy]:
        """The state at `rev`, for which only what differs from `held` is sent."""
        request = {"context": context, "rev": rev, **since(held)}
        first = yield from self.call("show", {**request, "page": ""})
        return (yield from self.finish_reading(context, held, first))

    def finish_reading(self, context: str, held: Copy | None, first: Any) -> Steps[Copy]:
        pages = [first]
        while cursor := pages[-1].get("next"):
            pages.append((yield from self.call("show", {"context": context, "page": cursor})))
        return mend(held, pages)

    def _persist(self, name: str, body: bytes, repeatable: bool) -> Steps[Any]:
        """Tries each daemon in turn, and pauses only when all have failed."""
        deadline: float | None = None
        doubt: OutcomeUnknownError | None = None
        pause = _PAUSE_SECONDS_MIN
        while True:
            errors: list[CtxvcError] = []
            for route in self._routes.in_order():
                answer = yield from self._attempt(route, name, body)
                if isinstance(answer, CtxvcError):
                    error = answer
                elif answer.status == 200:
                    return json.loads(answer.body.decode())
                else:
                    error = _error_in(answer)
                    if not isinstance(error, (UnavailableError, OutcomeUnknownError)):
                        raise error
                    if (asked := answer.headers.get("retry-after", "")).isdecimal():
                        pause = max(pause, int(asked))
                self._routes.leave(route)
                if isinstance(error, OutcomeUnknownError):
                    if not repeatable:
                        raise error
                    doubt = error
                errors.append(error)
                deadline = deadline or time.monotonic() + self._retry_for

            # Waiting may bring a daemon back, but mends no certificate or permission.
            passing = [error for error in errors if not isinstance(error, DeniedError)]
            left = (deadline or 0) - time.monotonic()
            if left <= 0 or not passing:
                raise doubt or (passing or errors)[-1]
            yield Pause(min(left, pause * random.uniform(1, 1.5)))
            pause = min(pause * 2, _PAUSE_SECONDS_MAX)

    def _attempt(self, route: _Route, name: str, body: bytes) -> Steps[Response | CtxvcError]:
        """The daemon's answer, or why there is none."""
        address = route.address
        connection = route.pool.take()
        error: CtxvcError
        try:
            if not connection:
                connection = yield from _connect(address, may_start=name != "stop")
            response = yield from self._exchange(connection, name, address.post(name, body))
        except DeniedError as denied:
            return denied
        except OSError as cause:
            if connection:
                error = OutcomeUnknownError(f"{address.text} did not answer: {cause}")
            else:
                error = UnavailableError(f"can't reach {address.text}: {cause}; is ctxvcd running?")
            error.__cause__ = cause
            return error
        route.pool.give(connection)
        return response

    def _exchange(self, connection: Connection, name: str, request: bytes) -> Steps[Response]:
        timeout = None if TRAITS[name].slow else self._timeout
        if timeout is not None and name == "watch":
            timeout += _WATCH_SECONDS_MAX
        try:
            return (yield from connection.exchange(request, timeout))
        except BaseException:  # Cancellation too: the answer would go to the next caller.
            connection.close()
            raise


def _connect(address: Address, may_start: bool) -> Steps[Connection]:
    try:
        return Connection((yield Block(address.connect)))
    except (FileNotFoundError, ConnectionRefusedError):
        if not (may_start and address.wants_start()):
            raise
        yield Block(address.start_daemon)
        return Connection((yield Block(address.connect)))


def since(held: Copy | None) -> dict[str, Any]:
    """The members that ask for only what differs from `held`."""
    return {"since": held.commit, "epoch": held.epoch} if held else {}


def until_no_conflict(attempt: Callable[[], Steps[T]]) -> Steps[T]:
    """Repeats a read and a write with `expect` while other writers get in between."""
    for conflicts in range(_CONFLICTS_MAX):
        with suppress(ConflictError):
            return (yield from attempt())
        yield Pause(random.uniform(0, conflicts / 1000))
    return (yield from attempt())
