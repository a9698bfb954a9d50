"""What the command's operations do to a graph's thread."""

import datetime
import operator
import random
import uuid
from typing import Annotated, Any

import pydantic
import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

from ctxvc import Client, ConflictError, InvalidError
from ctxvc.langgraph import CtxvcSaver

CONTEXT = "langgraph/t"
THREAD = {"configurable": {"thread_id": "t"}}


class State(MessagesState):
    tier: str
    typed: Any
    parts: Annotated[list, operator.add]


def echo(state):
    return {"messages": [("ai", f"{state.get('tier')}: {state['messages'][-1].content}")]}


def ask(state):
    return {"messages": [("ai", f"{interrupt('Refund?')} for {state.get('tier')}")]}


def chain(*nodes):
    nodes = [it if type(it) is tuple else (it.__name__, it) for it in nodes]
    return StateGraph(State).add_sequence(nodes).add_edge(START, nodes[0][0])


def flat(client, node=echo):
    return chain(node).compile(CtxvcSaver(client))


def nested(client, node=echo, **options):
    return chain(("agent", chain(node).compile(**options))).compile(CtxvcSaver(client))


def say(graph, text, config=THREAD, **values):
    return texts(graph.invoke({"messages": [("user", text)], **values}, config))


def texts(values):
    return [each.content for each in values["messages"]]


@pytest.mark.parametrize("make", [flat, nested])
def test_set_and_append_reach_the_graph_and_stay(client, make):
    graph = make(client)
    say(graph, "one")
    client.set(CONTEXT, "tier", "gold", source="user:desk")
    client.append(CONTEXT, "system", "Be brief.")
    assert say(graph, "two") == ["one", "None: one", "Be brief.", "two", "gold: two"]
    client.set(CONTEXT, "tier", "platinum", source="user:desk")
    say(graph, "three")
    assert say(make(client), "four")[-1] == "platinum: four"
    assert say(graph, "five", tier="basic")[-1] == "basic: five"


def test_what_is_set_during_a_run_stays(client):
    def meddle(state):
        client.set(CONTEXT, "tier", "gold")
        client.append(CONTEXT, "system", "Be brief.")
        return echo(state)

    graph = flat(client, meddle)
    graph.invoke({"messages": [("user", "one")], "tier": "basic"}, THREAD, durability="sync")
    values = graph.get_state(THREAD).values
    assert (values["tier"], texts(values)) == ("gold", ["one", "Be brief.", "basic: one"])


def test_set_reaches_a_subgraph_that_waits(client):
    say(nested(client, ask), "one", tier="basic")
    client.set(CONTEXT, "tier", "gold", source="user:desk")
    values = nested(client, ask).invoke(Command(resume="yes"), THREAD)
    assert (values["tier"], texts(values)) == ("gold", ["one", "yes for gold"])


@pytest.mark.parametrize("make", [flat, nested])
def test_rollback_and_revert_reach_the_graph(client, make):
    graph = make(client, ask)
    say(graph, "one")
    waiting = client.show(CONTEXT)["commit"]
    graph.invoke(Command(resume="no"), THREAD)
    client.rollback(CONTEXT, waiting)
    assert texts(graph.get_state(THREAD).values) == ["one"]
    assert texts(graph.invoke(Command(resume="yes"), THREAD)) == ["one", "yes for None"]
    client.revert(CONTEXT, "main")
    assert "__interrupt__" in graph.invoke(None, THREAD)
    assert client.verify()["damage"] == []


def test_a_subgraphs_step_is_no_place_to_go_back_to(client):
    say(nested(client), "one")
    step = client.log(CONTEXT)["commits"][0]["parents"][1]
    with pytest.raises(InvalidError, match="step of the subgraph"):
        client.rollback(CONTEXT, step)


@pytest.mark.parametrize("make", [flat, nested])
def test_an_answer_in_a_sandbox_reaches_main_only_by_the_merge(client, make):
    graph = make(client, ask)
    say(graph, "one")
    with client.sandbox(CONTEXT) as box:
        assert texts(make(box, ask).invoke(Command(resume="yes"), THREAD))[-1] == "yes for None"
        assert [each.value for each in graph.get_state(THREAD).interrupts] == ["Refund?"]
        say(make(box, ask), "two")
    assert texts(graph.invoke(Command(resume="no"), THREAD))[1:] == [
        "yes for None",
        "two",
        "no for None",
    ]


def test_a_merge_conflicts_if_the_graph_has_run_on_both_sides(client):
    def run_both():
        with client.sandbox(CONTEXT) as box:
            say(nested(box), "there")
            say(nested(client), "here")

    say(nested(client), "one")
    with pytest.raises(ConflictError, match="has run on both"):
        run_both()


def test_a_fork_is_a_branch_and_why_follows_it(daemon, client):
    graph = flat(client)
    for text in "one", "two", "THREE":
        say(graph, text)
    graph.invoke(
        None, [it for it in graph.get_state_history(THREAD) if it.next == ("echo",)][-1].config
    )
    assert "THREE" not in client.why(CONTEXT)["prompt"]["text"]
    [abandoned] = [it["name"] for it in client.branch(CONTEXT)["branches"] if it["name"] != "main"]
    assert "THREE" in str(client.show(CONTEXT, rev=abandoned)["messages"])
    assert "echo: " in client.log(CONTEXT)["commits"][0]["summary"]
    assert "|" in daemon.run("log", CONTEXT, "--graph").replace("│", "|")


@pytest.mark.parametrize("make", [flat, nested])
def test_review_shows_an_interrupt_until_it_is_answered(daemon, client, make):
    graph = make(client, ask)
    say(graph, "one")
    [waiting] = client.review(CONTEXT)["interrupts"]
    assert (waiting["value"], waiting["id"]) == (
        "Refund?",
        graph.get_state(THREAD).interrupts[0].id,
    )
    assert f"waits in {graph.get_state(THREAD).next[0]}" in daemon.run("review", CONTEXT)
    graph.invoke(Command(resume="yes"), THREAD)
    assert "interrupts" not in client.review(CONTEXT)


def test_forget_leaves_the_names_of_nodes(client):
    builder = StateGraph(State).add_node("planner", lambda _: {"parts": [interrupt("?")]})
    builder.add_node("helper", lambda _: {"parts": ["helped"]}).add_node("joiner", echo)
    builder.add_edge(START, "helper").add_conditional_edges(START, lambda _: [Send("planner", 1)])
    graph = builder.add_edge(["planner", "helper"], "joiner").compile(CtxvcSaver(client))
    say(graph, "Ask the planner, the helper and the joiner.")
    for text in "planner", "helper", "joiner":
        answer = client.forget(CONTEXT, text=text, now=True)
        assert "LangGraph" in str(answer)
    values = graph.invoke(Command(resume="planned"), THREAD)
    assert sorted(values["parts"]) == ["helped", "planned"]
    assert texts(values)[-1] == "None: Ask the [forgotten], the [forgotten] and the [forgotten]."


class Person(pydantic.BaseModel):
    known_by: Any


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: Person(known_by=it)])
@pytest.mark.parametrize(
    ("value", "written"),
    [
        (uuid.UUID(int=2**127 - 12345), "7fffffff-ffff-ffff-ffff-ffffffffcfc7"),
        (datetime.date(1971, 3, 4), "1971-03-04"),
        (datetime.datetime(1971, 3, 4, 5, 6), "1971-03-04"),
    ],
)
def test_forget_reaches_ids_and_dates(client, wrap, value, written):
    graph = flat(client)
    say(graph, "one", typed=wrap(value))
    assert flat(client).get_state(THREAD).values["typed"] == wrap(value)
    client.forget(CONTEXT, text=written, now=True)
    assert repr(value) not in repr(list(graph.get_state_history(THREAD)))


def test_a_subgraph_stores_the_history_once(client):
    def values_stored(graph, name):
        config = {"configurable": {"thread_id": name}}
        for turn in range(12):
            say(graph, f"zebra {turn}" if turn else "okapi", config, typed="gnu " * 50)
        return str(client.export_messages(prefix=f"langgraph/{name}")["records"])

    plain, within = values_stored(flat(client), "flat"), values_stored(nested(client), "nested")
    assert within.count("okapi") <= plain.count("okapi") + 3
    assert within.count("gnu") <= plain.count("gnu") + 300
    assert [each["name"] for each in client.branch("langgraph/nested")["branches"]] == ["main"]


def test_prune_keeps_what_the_graph_needs_and_erases_the_rest(daemon, client):
    graph = nested(client, ask)
    say(graph, "okapi")
    graph.invoke(Command(resume="yes"), THREAD)
    first = graph.get_state(THREAD).values["messages"][0]
    graph.invoke(
        {"messages": [RemoveMessage(first.id), ("user", "two")]}, THREAD, durability="sync"
    )
    graph.checkpointer.prune(["t"])
    assert not daemon.holds("okapi")
    assert len(list(graph.get_state_history(THREAD))) == 1
    assert texts(graph.invoke(Command(resume="no"), THREAD)) == [
        "yes for None",
        "two",
        "no for None",
    ]
    assert client.verify()["damage"] == []


def test_the_graph_goes_on_from_before_a_deleted_run(client):
    graph = nested(client)
    for text in "one", "two":
        say(graph, text, THREAD | {"metadata": {"run_id": text}}, tier=text)
    graph.checkpointer.delete_for_runs(["two"])
    assert say(graph, "three") == ["one", "one: one", "three", "one: three"]


def test_a_thread_id_can_be_the_contexts_name(client):
    saver = CtxvcSaver(client, prefix=None)
    graph = chain(("agent", chain(echo).compile())).compile(saver)
    for name in "acme/chat", "acme/chat/7":
        say(graph, name, {"configurable": {"thread_id": name}})
    assert client.show("acme/chat/7")["messages"][0]["content"] == "acme/chat/7"
    saver.delete_thread("acme/chat")
    assert {each.config["configurable"]["thread_id"] for each in saver.list(None)} == {
        "acme/chat/7"
    }


@pytest.mark.parametrize("seed", range(6))
def test_random_runs_match_langgraphs_own_saver(client, seed):
    def build(saver):
        def trim(state):
            return {"messages": [RemoveMessage(it.id) for it in state["messages"][:-5]]}

        inner = chain(echo, ("deep", chain(ask).compile())).compile()
        builder = StateGraph(State).add_node("agent", inner).add_node(trim)
        builder.add_node(
            "memo", chain(("note", lambda _: {"parts": [1]})).compile(checkpointer=True)
        )
        return (
            builder.add_edge(START, "agent")
            .add_edge("agent", "trim")
            .add_edge("trim", "memo")
            .compile(saver)
        )

    def play(graph_of):
        dice, seen = random.Random(seed), []
        for step in range(10):
            graph, config = graph_of(dice.random() < 0.3), THREAD
            options = {"durability": dice.choice(["sync", "async", "exit"])}
            history = list(graph.get_state_history(THREAD))
            if history and dice.random() < 0.25:
                config = dice.choice(history).config
            if history and history[0].interrupts and config is THREAD:
                graph.invoke(Command(resume=f"answer {step}"), config, **options)
            elif history and dice.random() < 0.2:
                graph.update_state(config, {"tier": f"tier {step}"}, "memo")
            else:
                graph.invoke({"messages": [("user", f"turn {step}")]}, config, **options)
            seen += [
                (it.next, texts(it.values), it.values.get("tier"), it.values.get("parts"))
                for it in graph.get_state_history(THREAD)
            ]
        return seen

    reference, warm = build(InMemorySaver()), build(CtxvcSaver(client))

    def ours(is_cold):
        if is_cold:
            client.close()
        return warm

    assert play(ours) == play(lambda _: reference)
    assert client.verify()["damage"] == []


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize("removal", ["unset", "forget"])
def test_a_reducers_channel_that_was_removed_is_not_rebuilt(client, removal, is_running):
    def remove():
        if removal == "unset":
            client.unset(CONTEXT, "parts")
        else:
            client.forget(CONTEXT, key="parts", now=True)

    def maybe_remove(_):
        if is_running:
            remove()

    say(flat(client), "one", parts=["old"])
    graph = chain(maybe_remove, echo).compile(CtxvcSaver(client))
    graph.invoke({"messages": [("user", "two")]}, THREAD, durability="sync")
    if not is_running:
        remove()
    assert graph.get_state(THREAD).values["parts"] == []
    values = flat(client).invoke({"messages": [("user", "three")], "parts": ["new"]}, THREAD)
    assert values["parts"] == ["new"]
    if removal == "forget":
        assert "old" not in str([it.values for it in graph.get_state_history(THREAD)])


def test_an_appended_message_has_one_id_for_every_process(daemon, client):
    say(flat(client), "one")
    client.append(CONTEXT, "user", "extra")
    seen = flat(client).get_state(THREAD).values["messages"][-1]
    other = flat(Client(daemon.address))
    other.update_state(THREAD, {"messages": [RemoveMessage(id=seen.id)]})
    assert texts(flat(client).get_state(THREAD).values) == ["one", "None: one"]
