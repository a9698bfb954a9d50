"""A `Session` for the OpenAI Agents SDK."""

from __future__ import annotations

import marshal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ._link import until_no_conflict
from ._names import checked_prefix, context_name
from ._steps import Steps, run_async
from .client import BaseClient, link_of, read_cached
from .errors import InvalidError, NotFoundError

if TYPE_CHECKING:
    from agents import SessionSettings, TResponseInputItem
    from agents.run import CallModelData, ModelInputData
    from typing_extensions import Unpack

    from .types import RenderArguments


class CtxvcSession:
    """Keeps the items, as they are, as the messages of the context `PREFIX/SESSION_ID`."""

    def __init__(
        self,
        session_id: str,
        client: BaseClient | None = None,
        *,
        prefix: str = "agents",
        session_settings: SessionSettings | None = None,
        subject: str | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings = session_settings
        self.context = context_name(checked_prefix(prefix), session_id)
        self._about = {} if subject is None else {"subject": str(subject)}
        self._link = link_of(client)
        self._provenance: dict[str, Any] = {}  # For the reply to the last prompt.

    def input_filter(
        self, **options: Unpack[RenderArguments]
    ) -> Callable[[CallModelData[Any]], Awaitable[ModelInputData]]:
        """A `call_model_input_filter` that gives the model a render of this session.

        The options are those of `render`. The prompt's receipt goes with the reply's commit.
        """

        async def render(data: CallModelData[Any]) -> ModelInputData:
            request = {"context": self.context, "format": "responses", **options}
            prompt = await run_async(self._link.call("render", request))
            self._provenance = {"receipt": prompt["receipt"]}
            parts = filter(None, [data.model_data.instructions, prompt.get("instructions")])
            instructions = "\n\n".join(parts) or None
            return replace(data.model_data, input=prompt["input"], instructions=instructions)

        return render

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The latest `limit` items, oldest first."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        try:
            items = list((await run_async(read_cached(self._link, self.context))).messages.values())
        except NotFoundError:
            return []
        if limit is not None and limit >= 0:
            items = items[max(0, len(items) - limit) :]
        return list(map(marshal.loads, items))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        if items:
            request = {"context": self.context, "append": items, **self._about}
            provenance, self._provenance = self._provenance, {}
            if items[0].get("role") != "user":
                request |= provenance
            await run_async(self._link.call("commit", request))

    async def pop_item(self) -> TResponseInputItem | None:
        """Removes the latest item. It stays in history."""
        try:
            return await run_async(until_no_conflict(self._pop))
        except NotFoundError:
            return None

    async def clear_session(self) -> None:
        """Removes the items. They stay in history, and the context keeps its facts.

        The SDK calls this by itself when it compacts a session, so it must erase nothing.
        """
        with suppress(NotFoundError):
            await run_async(until_no_conflict(self._remove_all))

    async def erase_session(self) -> None:
        """Erases the context from the disk, with its facts and all of its history."""
        if (branch := self._link.branch_of(self.context)) != "main":
            raise InvalidError(
                f"erasing can't be kept to the branch {branch!r}; do it outside the sandbox"
            )
        with suppress(NotFoundError):
            await run_async(self._link.call("drop", {"context": self.context}))

    def _remove_all(self) -> Steps[None]:
        state = yield from read_cached(self._link, self.context)
        if ids := list(state.messages):
            request = {"context": self.context, "remove_messages": ids, "expect": state.commit}
            yield from self._link.call("commit", request)

    def _pop(self) -> Steps[TResponseInputItem | None]:
        state = yield from read_cached(self._link, self.context)
        if not state.messages:
            return None
        last = next(reversed(state.messages))
        request = {"context": self.context, "remove_messages": [last], "expect": state.commit}
        yield from self._link.call("commit", request)
        item: TResponseInputItem = marshal.loads(state.messages[last])
        return item
