"""Logic that is written once and run either blocking or under asyncio.

It is a generator that yields whenever it would block. `run` and `run_async` do the blocking, and
throw a failure back in where the step was yielded.
"""

from __future__ import annotations

import asyncio
import select
import socket
import time
from collections.abc import Awaitable, Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Wait(NamedTuple):
    """Until the socket is ready. Raises TimeoutError."""

    sock: socket.socket
    to_write: bool
    seconds: float | None


class Pause(NamedTuple):
    seconds: float


class Block(NamedTuple):
    """A call that blocks. The step's value is its result."""

    call: Callable[[], Any]
    # Its form for asyncio. Without one, it runs on a thread there.
    awaited: Callable[[], Awaitable[Any]] | None = None


Step: TypeAlias = Wait | Pause | Block
Steps: TypeAlias = Generator[Step, Any, T]


def is_ready(wait: Wait) -> bool:
    poll = select.poll()
    poll.register(wait.sock, select.POLLOUT if wait.to_write else select.POLLIN)
    return bool(poll.poll(None if wait.seconds is None else wait.seconds * 1000))


def _take(step: Step) -> Any:
    if isinstance(step, Wait):
        if not is_ready(step):
            raise TimeoutError(f"no answer within {step.seconds} s")
    elif isinstance(step, Pause):
        time.sleep(step.seconds)
    else:
        return step.call()
    return None


async def _take_async(step: Step) -> Any:
    if isinstance(step, Pause):
        return await asyncio.sleep(step.seconds)
    if isinstance(step, Block):
        return await (step.awaited() if step.awaited else asyncio.to_thread(step.call))

    loop = asyncio.get_running_loop()
    ready: asyncio.Future[bool] = loop.create_future()

    def settle(outcome: bool) -> None:
        if not ready.done():
            ready.set_result(outcome)

    descriptor = step.sock.fileno()
    (loop.add_writer if step.to_write else loop.add_reader)(descriptor, settle, True)
    timer = None if step.seconds is None else loop.call_later(step.seconds, settle, False)
    try:
        if not await ready:
            raise TimeoutError(f"no answer within {step.seconds} s")
    finally:
        (loop.remove_writer if step.to_write else loop.remove_reader)(descriptor)
        if timer:
            timer.cancel()
    return None


def run(steps: Steps[T]) -> T:
    resume: Callable[[Any], Step] = steps.send
    value: Any = None
    with closing(steps):
        while True:
            try:
                step = resume(value)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            try:
                resume, value = steps.send, _take(step)
            except Exception as error:
                resume, value = steps.throw, error


async def run_async(steps: Steps[T]) -> T:
    resume: Callable[[Any], Step] = steps.send
    value: Any = None
    with closing(steps):
        while True:
            try:
                step = resume(value)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            try:
                resume, value = steps.send, await _take_async(step)
            except Exception as error:
                resume, value = steps.throw, error
