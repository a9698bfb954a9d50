"""The blocking and the asynchronous client."""

from __future__ import annotations

import copy
import io
import os
import secrets
import ssl
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from ._address import parse_addresses
from ._cache import CACHE_BYTES
from ._copy import Copy
from ._flavours import Awaited, Blocking, operation
from ._link import Link, since
from ._operations import Operations
from ._steps import Steps, run, run_async
from .errors import ConflictError, CtxvcError, NotFoundError
from .types import (
    AttachArguments,
    Attached,
    CommitArguments,
    Committed,
    EventsEvent,
    MergeArguments,
    Snapshot,
)

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_PART_BYTES = 256 * 1024


class BaseClient(Operations):
    """Threads, tasks and event loops may share one. It connects at its first call."""

    def __init__(
        self,
        address: str | Sequence[str] | None = None,
        *,
        token: str | None = None,
        tls: ssl.SSLContext | None = None,
        timeout: float | None = 60,
        retry_for: float = 10,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        """`address` and `token` default to $CTXVC_ADDRESS and $CTXVC_TOKEN.

        Several addresses must serve one store. Calls stay with one until it fails them.

        `timeout` is how many seconds of silence end an attempt, and `retry_for` how long after the
        first failure a call may try again.
        """
        self._link = Link(parse_addresses(address, token, tls), timeout, retry_for, cache_bytes)

    def close(self) -> None:
        """Lets go of idle connections and the cache. A later call connects again."""
        self._link.close()

    def on_branch(self, context: str, branch: str) -> Self:
        """A client whose calls on `context` read and write `branch` unless they name another."""
        client = copy.copy(self)
        client._link = self._link.on_branch(context, branch)
        return client

    @operation
    def state(self, context: str, rev: str = "") -> Steps[Snapshot]:
        """As `show`, but only what changed since the last such call is sent."""
        return (yield from read_cached(self._link, context, rev)).snapshot()

    @operation
    def turn(self, /, context: str, **options: Unpack[CommitArguments]) -> Steps[Committed]:
        """`commit` and `state` in one round trip. The answer's `state` is whole."""
        link = self._link
        key = _state_key(link, context, options.get("branch", ""))
        held = link.cache.get(key)
        request = {**options, "context": context, "read": True, "since": "", **since(held)}
        committed: Committed = yield from link.call("commit", request)
        state = yield from link.finish_reading(context, held, committed["state"])
        committed["state"] = (yield from _keep(link, key, held, state)).snapshot()
        return committed

    @operation
    def upload(
        self, context: str, file: bytes | BinaryIO, /, **options: Unpack[AttachArguments]
    ) -> Steps[Attached]:
        """`attach` for a whole file, which is sent a part at a time."""
        source = io.BytesIO(file) if isinstance(file, bytes) else file
        request: dict[str, Any] = {
            "name": os.path.basename(str(getattr(source, "name", ""))),
            **options,
        }
        part = source.read(_PART_BYTES)
        while True:
            following = source.read(_PART_BYTES)
            request.update(context=context, data=b64encode(part).decode(), more=bool(following))
            attached: Attached = yield from self._link.call("attach", dict(request))
            if not following:
                return attached
            request["upload"], part = attached["upload"], following

    @operation
    def download(self, context: str, attachment: str, file: BinaryIO) -> Steps[None]:
        """Writes an attachment's bytes to `file`, a page at a time."""
        request = {"context": context, "id": attachment}
        while True:
            page = yield from self._link.call("attachment", dict(request))
            file.write(b64decode(page["data"]))
            if "next" not in page:
                return
            request["page"] = page["next"]

    def _open_sandbox(self, context: str, ttl: str) -> Steps[str]:
        branch = f"try-{secrets.token_hex(8)}"
        # The name is ours alone, so a conflict is with an attempt whose answer was lost.
        with suppress(ConflictError):
            yield from self._link.call(
                "branch", {"context": context, "name": branch, "ttl": ttl}, repeatable=True
            )
        return branch

    def _merge_sandbox(self, context: str, branch: str, options: MergeArguments) -> Steps[None]:
        try:
            yield from self._link.call("merge", {**options, "context": context, "rev": branch})
        except CtxvcError as error:
            if isinstance(error, ConflictError):
                error.branch = branch
            if not isinstance(error, NotFoundError):
                error.args = (f"{error}; the sandbox's changes are kept on the branch {branch}",)
            raise
        yield from self._discard_sandbox(context, branch)

    def _discard_sandbox(self, context: str, branch: str) -> Steps[None]:
        self._link.cache.pop(_state_key(self._link, context, branch))
        # A failure here must not hide the outcome, and the TTL mends it.
        with suppress(CtxvcError):
            yield from self._link.call(
                "branch", {"context": context, "name": branch, "delete": True}
            )

    def _next_events(self, context: str, position: dict[str, Any]) -> Steps[list[EventsEvent]]:
        # The first call doesn't wait, as its retry could miss what happened meanwhile.
        wait = {"wait": "30s"} if "cursor" in position else {}
        answer = yield from self._link.call("watch", {"context": context, **position, **wait})
        position.update(cursor=answer["cursor"], since="")
        return list(answer.get("events", ()))


class Client(BaseClient, Blocking):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def sandbox(
        self, context: str, *, ttl: str = "7d", **options: Unpack[MergeArguments]
    ) -> Iterator[Self]:
        """A client on a new branch, which is merged at the end, or discarded on an exception.

        If the merge fails, the branch stays until `ttl` after its last write.
        """
        parent = self.on_branch(context, options["branch"]) if "branch" in options else self
        branch = run(parent._open_sandbox(context, ttl))
        try:
            yield self.on_branch(context, branch)
        except BaseException:
            run(self._discard_sandbox(context, branch))
            raise
        run(self._merge_sandbox(context, branch, options))

    def events(self, context: str, *, branch: str = "", since: str = "") -> Iterator[EventsEvent]:
        """Follows a branch for ever, from after `since` or else from the first `next`."""
        position = {"branch": branch, "since": since}
        while True:
            yield from run(self._next_events(context, position))


class AsyncClient(BaseClient, Awaited):
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    @asynccontextmanager
    async def sandbox(
        self, context: str, *, ttl: str = "7d", **options: Unpack[MergeArguments]
    ) -> AsyncIterator[Self]:
        """As `Client.sandbox`."""
        parent = self.on_branch(context, options["branch"]) if "branch" in options else self
        branch = await run_async(parent._open_sandbox(context, ttl))
        try:
            yield self.on_branch(context, branch)
        except BaseException:
            await run_async(self._discard_sandbox(context, branch))
            raise
        await run_async(self._merge_sandbox(context, branch, options))

    async def events(
        self, context: str, *, branch: str = "", since: str = ""
    ) -> AsyncIterator[EventsEvent]:
        """As `Client.events`."""
        position = {"branch": branch, "since": since}
        while True:
            for event in await run_async(self._next_events(context, position)):
                yield event


def link_of(client: BaseClient | None) -> Link:
    """For adapters, which take either kind of client and serve both kinds of caller."""
    return (client or Client())._link


def read_cached(link: Link, context: str, rev: str = "") -> Steps[Copy]:
    key = _state_key(link, context, rev)
    held = link.cache.get(key)
    try:
        state = yield from link.read(context, rev, held)
    except NotFoundError:
        link.cache.pop(key)
        raise
    return (yield from _keep(link, key, held, state))


def _state_key(link: Link, context: str, rev: str) -> tuple[str, str, str]:
    return ("state", context, rev or link.branch_of(context))


def _keep(link: Link, key: tuple[str, str, str], held: Copy | None, state: Copy) -> Steps[Copy]:
    if held and state.turn < held.turn:  # A weight that has decayed to zero can't be wound back.
        state = yield from link.read(key[1], key[2], None)
    link.cache.put(key, state, state.size)
    return state
