"""Threads that released savers wrote. Every later saver must read them, and go on from them.

`python tests/test_stored_threads.py FOLDER` writes a new fixture with the present saver.
"""

import datetime
import decimal
import operator
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import pytest
from daemon import Daemon
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

from ctxvc import Client
from ctxvc.langgraph import CtxvcSaver, CtxvcStore

FIXTURES = sorted((Path(__file__).parent / "threads").iterdir())
THREAD = {"configurable": {"thread_id": "orders/7"}}


class State(MessagesState):
    parts: Annotated[list, operator.add]
    quote: Any


def build(client):
    def plan(state):
        call = {"name": "look_up", "args": {"n": len(state["messages"])}, "id": "call-1"}
        return {
            "messages": [
                AIMessage("", tool_calls=[call]),
                ToolMessage("ok", tool_call_id="call-1"),
            ],
            "quote": (decimal.Decimal("12.50"), datetime.date(2027, 1, 15), b"\xff\x00", {1: None}),
        }

    def approve(_):
        return {"messages": [AIMessage(f"approved by {interrupt('Who approves?')}")]}

    review = StateGraph(MessagesState).add_node(approve).add_edge(START, "approve").compile()
    graph = StateGraph(State).add_node(plan).add_node("review", review)
    graph.add_node("part", lambda n: {"parts": [n]})
    graph.add_edge(START, "plan").add_edge("part", "review")
    graph.add_conditional_edges("plan", lambda _: [Send("part", n) for n in range(2)])
    return graph.compile(checkpointer=CtxvcSaver(client))


def plain(value):
    """Without the fields that later versions of LangChain may add to a message."""
    if isinstance(value, BaseMessage):
        return (value.type, value.id, value.content, getattr(value, "tool_calls", None))
    if isinstance(value, dict):
        return {key: plain(value[key]) for key in sorted(value)}
    return list(map(plain, value)) if isinstance(value, list) else value


def record_of(client):
    lines = []
    for state in build(client).get_state_history(THREAD):
        parent = state.parent_config and state.parent_config["configurable"]["checkpoint_id"]
        asked = [each.value for task in state.tasks for each in task.interrupts]
        place = state.config["configurable"]["checkpoint_id"], parent, state.metadata["step"]
        lines.append((place, state.next, asked, plain(state.values)))
    lines += [(item.namespace, item.key, item.value) for item in CtxvcStore(client).search(())]
    return "".join(f"{line!r}\n" for line in lines)


def write_fixture(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, Daemon(Path(scratch)) as daemon:
        client = Client(daemon.address)
        graph = build(client)
        graph.invoke({"messages": [("user", "Order a kettle. Ring 555-0100-77.")]}, THREAD)
        answered = graph.invoke(Command(resume="the desk"), THREAD)
        fork = graph.get_state(THREAD).config
        graph.invoke({"messages": [("user", "This turn is abandoned.")]}, THREAD)
        graph.update_state(fork, {"messages": [answered["messages"][-1]], "parts": ["forked"]})
        graph.invoke({"messages": [("user", "And a teapot. 好")]}, THREAD)
        CtxvcStore(client).put(("users", "7"), "likes", {"drink": "tea", "cups": 2})
        client.forget(prefix="langgraph", text="555-0100-77", now=True)
        for number, context in enumerate(client.ls()["contexts"]):
            daemon.run("bundle", context["name"], str(folder / f"{number}.bundle"))
        (folder / "record.txt").write_text(record_of(client), encoding="utf-8")


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def stored(request, daemon):
    for bundle in request.param.glob("*.bundle"):
        daemon.run("unbundle", str(bundle))
    return request.param


def test_reads_as_recorded(stored, client):
    assert record_of(client) == (stored / "record.txt").read_text(encoding="utf-8")


@pytest.mark.usefixtures("stored")
def test_the_waiting_subgraph_is_resumed_and_the_thread_goes_on(client):
    graph = build(client)
    before = graph.get_state(THREAD).values
    graph.invoke(Command(resume="the night desk"), THREAD)
    graph.invoke({"messages": [("user", "That is all.")]}, THREAD)

    after = build(client).get_state(THREAD).values
    kept = len(before["messages"])
    assert after["messages"][:kept] == before["messages"]
    assert [message.content for message in after["messages"][kept:]] == [
        "approved by the night desk",
        "That is all.",
        "",
        "ok",
    ]
    assert after["parts"] == [*before["parts"], 0, 1]


if __name__ == "__main__":
    write_fixture(Path(sys.argv[1]))
