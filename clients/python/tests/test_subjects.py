"""Subjects, as the real frameworks give them."""

import asyncio
import operator
from dataclasses import dataclass
from typing import Annotated

import pytest
from langgraph.graph import START, MessagesState, StateGraph

from ctxvc.agents import CtxvcSession
from ctxvc.langgraph import CtxvcSaver, CtxvcStore


@dataclass
class Context:
    user_id: int


def names(client, **options):
    return [each["name"] for each in client.ls(**options)["contexts"]]


def graph_on(client):
    def remember(state, *, store):
        store.put(("memories", state["messages"][-1].content), "likes", {"text": "tea"})
        store.put(("faq",), "hours", {"text": "9 to 5"})
        return {"messages": [("ai", "Noted.")]}

    inner = StateGraph(MessagesState).add_node(remember).add_edge(START, "remember").compile()
    outer = StateGraph(MessagesState, context_schema=Context).add_node("inner", inner)
    return outer.add_edge(START, "inner").compile(
        checkpointer=CtxvcSaver(client, subject_key="user_id"),
        store=CtxvcStore(client, subject_key="user_id"),
    )


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("place", ["configurable", "metadata", "context"])
def test_one_request_removes_a_users_threads_memories_and_sessions(client, place, is_async):
    graph = graph_on(client)
    for user in 17, 18:
        config = {"configurable": {"thread_id": f"thread-{user}"}, "metadata": {}}
        if place != "context":
            config[place]["user_id"] = user
        options = {"context": Context(user)} if place == "context" else {}
        arguments = {"messages": [("user", str(user))]}, config
        if is_async:
            asyncio.run(graph.ainvoke(*arguments, **options))
        else:
            graph.invoke(*arguments, **options)
        session = CtxvcSession(f"session-{user}", client, subject=str(user))
        asyncio.run(session.add_items([{"role": "user", "content": "Hello."}]))

    hers = names(client, subject="17")
    others = [name for name in names(client) if name not in hers]
    assert len(hers) == 4
    assert "store/faq" in others
    assert any(it["kind"] == "message" for it in client.export_messages(subject="17")["records"])
    certificate = client.forget(subject="17", now=True)["certificate"]
    assert client.verify_certificate(certificate)["certificate"]["status"] == "erased"
    assert names(client) == others
    assert len(names(client, subject="18")) == 4
    assert not graph.get_state({"configurable": {"thread_id": "thread-17"}}).values


def test_an_export_from_a_shared_thread_has_nothing_of_the_other_user(client):
    class State(MessagesState):
        notes: Annotated[list, operator.add]

    def note(state):
        return {"notes": [state["messages"][-1].content]}

    inner = StateGraph(State).add_node(note).add_edge(START, "note").compile()
    outer = StateGraph(State).add_node("inner", inner).add_edge(START, "inner")
    graph = outer.compile(checkpointer=CtxvcSaver(client, subject_key="user_id"))
    for user in "kim", "lee":
        config = {"configurable": {"thread_id": "team", "user_id": user}}
        graph.invoke({"messages": [("user", f"{user}-secret")]}, config)

    for user, other in ("kim", "lee"), ("lee", "kim"):
        exported = str(client.export_messages(subject=user)["records"])
        assert f"{user}-secret" in exported
        assert f"{other}-secret" not in exported
