import asyncio
from types import SimpleNamespace

import agents
import pytest
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)

from ctxvc import InvalidError
from ctxvc.agents import CtxvcSession

agents.set_tracing_disabled(True)


@agents.function_tool
def look_up(order: int) -> str:
    return f"Order {order} goes to ada@example.com"


class StandIn(agents.Model):
    """Calls the tool, and then repeats its answer."""

    async def get_response(self, system_instructions, input, *args, **kwargs):
        self.saw = input
        if "output" in input[-1]:
            text = ResponseOutputText(type="output_text", text=input[-1]["output"], annotations=[])
            item = ResponseOutputMessage(
                id="m", type="message", role="assistant", status="completed", content=[text]
            )
        else:
            item = ResponseFunctionToolCall(
                type="function_call",
                call_id=f"c{len(input)}",
                name="look_up",
                arguments='{"order":7}',
            )
        return agents.ModelResponse(output=[item], usage=agents.Usage(), response_id=None)

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError


def test_a_run_leaves_what_it_leaves_in_the_sdks_own_session(daemon, client):
    model = StandIn()
    agent = agents.Agent(name="Support", model=model, tools=[look_up])
    ours, theirs = CtxvcSession("a/1", client), agents.SQLiteSession("a/1")
    assert isinstance(ours, agents.Session)

    async def work():
        for question in ("Where is it?", "Sure?"):
            for session in (theirs, ours):
                await agents.Runner.run(agent, question, session=session)
            daemon.restart()
        assert len(model.saw) == 7
        for limit in (None, 0, 3, 100, -1):
            assert await ours.get_items(limit) == await theirs.get_items(limit)
        assert await ours.pop_item() == await theirs.pop_item()
        assert await ours.get_items() == await theirs.get_items()

        daemon.run("forget", ours.context, "--text", "ada@example.com")
        await agents.Runner.run(agent, "Again?", session=ours)
        assert model.saw[2]["output"] == "Order 7 goes to [forgotten]"

    asyncio.run(work())
    theirs.close()
    assert client.show(ours.context)["turn"] == 3


def test_pops_each_item_once_and_clears_only_its_own(client):
    session, neighbour = CtxvcSession("s", client), CtxvcSession("s/1", client)
    items = [{"role": "user", "content": str(i)} for i in range(8)]

    async def work():
        assert (await session.get_items(), await session.pop_item()) == ([], None)
        await session.clear_session()
        await session.add_items(items)
        await neighbour.add_items(items)
        last = CtxvcSession("s", client, session_settings=agents.SessionSettings(limit=2))
        assert await last.get_items() == items[-2:]
        popped = await asyncio.gather(*(session.pop_item() for _ in range(9)))
        assert sorted(filter(None, popped), key=str) == items
        await session.erase_session()

    asyncio.run(work())
    assert [each["name"] for each in client.ls()["contexts"]] == ["agents/s%2F1"]


def test_the_sdks_compaction_keeps_the_history_and_the_facts(client):
    class Responses:
        async def compact(self, **_):
            return SimpleNamespace(
                output=[{"role": "assistant", "content": "In short"}], usage=None
            )

    session = CtxvcSession("s", client)
    compacting = agents.OpenAIResponsesCompactionSession(
        "s", session, client=SimpleNamespace(responses=Responses()), compaction_mode="input"
    )
    asyncio.run(compacting.add_items([{"role": "user", "content": "At length"}]))
    before = client.set(session.context, "plan", "pro")["commit"]
    asyncio.run(compacting.run_compaction({"force": True}))
    assert [each["content"] for each in asyncio.run(session.get_items())] == ["In short"]
    assert client.get(session.context, "plan")["value"] == "pro"
    assert client.show(session.context, rev=before)["messages"][0]["content"] == "At length"


def test_the_example(run_example):
    assert run_example("session.py") == "Items: 1\nItems: 3\n"


def test_clearing_on_a_branch_spares_main(client):
    items = [{"role": "user", "content": "hello"}]
    main = CtxvcSession("s", client)
    asyncio.run(main.add_items(items))
    with client.sandbox(main.context) as box:
        inside = CtxvcSession("s", box)
        asyncio.run(inside.clear_session())
        assert asyncio.run(inside.get_items()) == []
        with pytest.raises(InvalidError, match="outside the sandbox"):
            asyncio.run(inside.erase_session())
        assert asyncio.run(main.get_items()) == items
