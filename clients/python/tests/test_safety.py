"""Forgetting during a run, sandboxes, and sources that outrank the adapters."""

import operator
import socket
import time
from typing import Annotated, TypedDict

import pytest
from daemon import Daemon
from langgraph.channels import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import PutOp

from ctxvc import Client, ConflictError, DeniedError, InvalidError
from ctxvc.langgraph import CtxvcSaver, CtxvcStore

MAIL = "ada@example.com"
CONTEXT = "langgraph/t"
THREAD = {"configurable": {"thread_id": "t"}}


class State(MessagesState):
    profile: dict
    mail: str
    notes: Annotated[list, operator.add]


def graph_of(client, during=lambda: None):
    def node(_):
        during()
        return {"messages": [("ai", "ok")], "notes": ["seen"]}

    graph = StateGraph(State).add_node(node).add_edge(START, "node")
    return graph.compile(checkpointer=CtxvcSaver(client))


def begin(client):
    values = {"profile": {"to": MAIL}, "mail": MAIL, "notes": [f"is {MAIL}"]}
    graph_of(client).invoke({"messages": [("user", f"mail {MAIL}")], **values}, THREAD)


@pytest.mark.parametrize("way", ["same client", "other client", "then read", "evicted"])
def test_what_is_forgotten_during_a_run_stays_so(daemon, client, way):
    own = Client(daemon.address, cache_bytes=100 if way == "evicted" else 2**20)

    def forget():
        (own if way == "same client" else client).forget(CONTEXT, text=MAIL)
        if way == "then read":
            graph_of(own).get_state(THREAD)

    begin(own)
    graph_of(own, forget).invoke({"messages": [("user", "2")]}, THREAD, durability="sync")
    graph = graph_of(client)
    values = graph.get_state(THREAD).values
    assert [each.content for each in values["messages"]] == ["mail [forgotten]", "ok", "2", "ok"]
    assert values["notes"] == ["is [forgotten]", "seen", "seen"]
    assert MAIL not in repr(list(graph.get_state_history(THREAD)))
    graph.invoke({"profile": {"to": "new"}}, THREAD)
    assert graph.get_state(THREAD).values["profile"] == {"to": "new"}


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("then", ["a node", "a subgraph", "a new run"])
def test_a_running_node_does_not_revive_a_deleted_thread(client, durability, then):
    begin(client)

    def delete(_):
        time.sleep(0.1)  # For the checkpoints that are saved in the background.
        CtxvcSaver(client).delete_thread(THREAD["configurable"]["thread_id"])
        if then == "a new run":
            graph_of(client).invoke({"notes": []}, THREAD)
        return {"notes": ["late"]}

    def more(_):
        return {"notes": ["later"]}

    inner = StateGraph(State).add_node(more).add_edge(START, "more").compile()
    steps = [delete, ("next", inner if then == "a subgraph" else more), more]
    builder = StateGraph(State).add_sequence(steps).add_edge(START, "delete")
    with pytest.raises(InvalidError, match="deleted or forgotten during this run"):
        builder.compile(CtxvcSaver(client)).invoke({"notes": []}, THREAD, durability=durability)
    names = [each["name"] for each in client.ls().get("contexts", [])]
    assert names == ([CONTEXT] if then == "a new run" else [])
    assert MAIL not in repr(list(CtxvcSaver(client).list(None)))


def test_a_delta_channel_is_rebuilt_and_forgotten_from(client):
    def extend(notes, writes):
        return [*notes, *(note for write in writes for note in write)]

    class Notes(TypedDict):
        notes: Annotated[list, DeltaChannel(extend, snapshot_frequency=3)]

    builder = StateGraph(Notes).add_node("node", lambda _: {"notes": ["seen"]})
    builder.add_edge(START, "node")
    for note in ("a", MAIL, "b", "c"):
        builder.compile(CtxvcSaver(client)).invoke({"notes": [note]}, THREAD)
    client.forget(CONTEXT, text=MAIL)
    notes = builder.compile(CtxvcSaver(client)).get_state(THREAD).values["notes"]
    assert notes == ["a", "seen", "[forgotten]", "seen", "b", "seen", "c", "seen"]


def test_a_deleted_thread_can_be_put_back_on_purpose_or_begun_again(client):
    begin(client)
    graph = graph_of(client)
    saver = graph.checkpointer
    latest, *_ = saver.list(THREAD)
    saver.delete_thread(THREAD["configurable"]["thread_id"])
    saver.put(latest.parent_config, latest.checkpoint, latest.metadata, {})
    assert graph.get_state(THREAD).values["mail"] == MAIL
    saver.delete_thread(THREAD["configurable"]["thread_id"])
    outer = StateGraph(State).add_node("inner", graph.builder.compile()).add_edge(START, "inner")
    assert "seen" in outer.compile(saver).invoke({"notes": []}, THREAD)["notes"]


def test_a_run_whose_thread_is_forgotten_stops(client):
    begin(client)
    graph = graph_of(client, lambda: client.forget(CONTEXT, all=True))
    with pytest.raises(InvalidError, match="forgotten during this run"):
        graph.invoke({"notes": []}, THREAD, durability="sync")
    assert MAIL not in repr(client.show(CONTEXT))
    graph_of(client).invoke({"notes": []}, THREAD, durability="exit")
    assert graph.get_state(THREAD).values["notes"] == ["seen"]


def test_a_sandbox_spares_main(client):
    begin(client)
    with client.sandbox(CONTEXT) as box:
        for call in (
            lambda: box.drop(CONTEXT),
            lambda: box.expire(CONTEXT, "1s"),
            lambda: CtxvcSaver(box).delete_thread("t"),
        ):
            with pytest.raises(InvalidError, match="whole context"):
                call()
    assert [each["name"] for each in client.ls()["contexts"]] == [CONTEXT]


def test_a_token_that_may_not_force(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        place = f"127.0.0.1:{probe.getsockname()[1]}"
    with Daemon(folder, "--http", place) as daemon:
        owner = Client(daemon.address)
        limited = Client(f"http://{place}", token=owner.create_token(authority="api")["token"])
        owner.set(CONTEXT, "mail", "mine", source="user:chat")
        with pytest.raises(DeniedError, match="channel 'mail'"):
            begin(limited)
        begin(owner)
        assert graph_of(owner).get_state(THREAD).values["mail"] == MAIL


def test_a_channel_that_a_stronger_source_agrees_with_stays(daemon, client):
    client.set(CONTEXT, "mail", MAIL, source="user:chat")
    begin(client)
    graph_of(client).invoke({"notes": []}, THREAD)
    assert graph_of(client).get_state(THREAD).values["mail"] == MAIL
    graph = graph_of(client, lambda: Client(daemon.address).forget(CONTEXT, text=MAIL))
    graph.invoke({"notes": []}, THREAD, durability="sync")
    assert "mail" not in graph.get_state(THREAD).values


def test_upkeep_jobs_and_a_graph_leave_each_others_work_alone(client):
    client.set_policy(CONTEXT, "compaction: {after: 4, keep: 2}\nanchors: {patterns: {id: 'A-.'}}")

    def wait_for_jobs():
        deadline = time.monotonic() + 30
        while not client.show(CONTEXT)["facts"].keys() >= {
            "conversation_summary",
            "anchor/000000006/0",
        }:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    for n in range(5):
        graph = graph_of(client, wait_for_jobs) if n == 3 else graph_of(client)
        graph.invoke({"messages": [("user", f"A-{n}")]}, THREAD, durability="sync")
    values = graph.checkpointer.get(THREAD)["channel_values"]
    assert {name: len(value) for name, value in values.items()} == {"messages": 10, "notes": 5}
    summaries = [each["summary"] for each in client.log(CONTEXT)["commits"]]
    assert not any("unset" in each for each in summaries)
    assert "A-0" in client.render(CONTEXT)["text"]
    history = list(graph.get_state_history(THREAD))
    assert len(history) == 15
    assert [graph.get_state(each.config).values for each in history] == [
        each.values for each in history
    ]


def test_a_put_that_loses_raises(client):
    client.set("store/a", "held", {"n": 0}, source="user:chat")
    store = CtxvcStore(client)
    with pytest.raises(ConflictError, match="held"):
        store.batch([PutOp(("a",), key, {"n": 1}) for key in ("held", "free")])
    assert [store.get(("a",), key).value["n"] for key in ("held", "free")] == [0, 1]


def test_forget_needs_no_context_with_a_prefix(client):
    client.append("a/1", "user", f"mail {MAIL}")
    client.forget(prefix="a", text=MAIL)
    assert client.show("a/1")["messages"][0]["content"] == "mail [forgotten]"
