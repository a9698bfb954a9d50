"""A middleware for LangChain's `create_agent`, which gives the model ctxvc's prompt."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import SystemMessage, convert_to_messages
from langgraph.config import get_config

from ._steps import Steps, run, run_async
from .errors import InvalidError
from .langgraph import CtxvcSaver

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .types import RenderArguments


class CtxvcMiddleware(AgentMiddleware):
    """Replaces the history with a render of the thread, which `saver` must be keeping.

    The options are those of `render`. The prompt's receipt goes with the reply's checkpoint.
    """

    def __init__(self, saver: CtxvcSaver, **options: Unpack[RenderArguments]) -> None:
        self._saver = saver
        self._options = options

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        return handler(run(self._with_prompt(request)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(await run_async(self._with_prompt(request)))

    def _with_prompt(self, request: ModelRequest) -> Steps[ModelRequest]:
        if request.messages != request.state["messages"]:
            raise InvalidError(
                "an earlier middleware has edited the messages, which the prompt would undo; "
                "put CtxvcMiddleware before it in the list"
            )
        shape = "anthropic" if "anthropic" in request.model._llm_type else "openai"
        prompt = yield from self._saver._render(get_config(), {"format": shape, **self._options})
        messages: list[Any] = convert_to_messages(prompt["messages"])
        # Many models take only one system message, so ours joins the agent's own.
        parts = [request.system_message.content] if request.system_message else []
        parts += [prompt["system"]] if "system" in prompt else []
        if messages and isinstance(messages[0], SystemMessage):
            parts.append(messages.pop(0).content)
        system = SystemMessage(_joined(parts)) if parts else None
        return request.override(messages=messages, system_message=system)


def _joined(parts: list[Any]) -> Any:
    if all(isinstance(each, str) for each in parts):
        return "\n\n".join(parts)
    lists = [[{"type": "text", "text": it}] if isinstance(it, str) else it for it in parts]
    return [block for each in lists for block in each]
