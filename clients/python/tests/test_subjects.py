"""Subjects, as the real frameworks give them."""

import asyncio
import base64
import operator
from dataclasses import dataclass
from typing import Annotated

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from ctxvc import InvalidError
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
    assert len(hers) == 3
    assert "store/faq" in others
    assert any(it["kind"] == "message" for it in client.export_messages(subject="17")["records"])
    certificate = client.forget(subject="17", now=True)["certificate"]
    assert client.verify_certificate(certificate)["certificate"]["status"] == "erased"
    assert names(client) == others
    assert len(names(client, subject="18")) == 3
    assert not graph.get_state({"configurable": {"thread_id": "thread-17"}}).values


class State(MessagesState):
    notes: Annotated[list, operator.add]


def asking_graph(client, questions=0):
    """It asks some questions, and its subgraph then copies the message into a channel."""

    def ask(state):
        return {"notes": [interrupt("?") for _ in range(questions)]}

    def note(state):
        return {"notes": [state["messages"][-1].content]}

    inner = StateGraph(State).add_node(note).add_edge(START, "note").compile()
    outer = StateGraph(State, context_schema=Context).add_sequence([ask, ("inner", inner)])
    saver = CtxvcSaver(client, subject_key="user_id")
    return outer.add_edge(START, "ask").compile(checkpointer=saver)


def say(text):
    return {"messages": [("user", text)]}


def run(**rest):
    return {"configurable": {"thread_id": "t", **rest}}


def exported(client, subject):
    return str(client.export_messages(subject=subject)["records"])


def messages_of(client, subject):
    records = client.export_messages(subject=subject)["records"]
    return [each["value"]["content"] for each in records if each["kind"] == "message"]


def written_for(client, subject):
    return client.forget(subject=subject, dry_run=True)["certificate"]["left"]["written_for_person"]


def test_a_subgraph_that_starts_in_a_run_with_no_id_goes_with_its_thread(client):
    graph = asking_graph(client, 1)
    graph.invoke(say("Hello."), run(user_id="kim"))
    graph.invoke(Command(resume="yes"), run())
    assert names(client, subject="kim") == ["langgraph/t"]
    client.forget(subject="kim", now=True)
    assert names(client) == []


def test_an_export_from_a_shared_thread_has_the_users_part_and_nothing_of_the_other(client):
    graph = asking_graph(client)
    ends = []
    for text in "kim-secret", "kim-second":
        graph.invoke(say(text), run(user_id="kim"))
        ends.append(graph.get_state(run()).config["configurable"])
    for end in ends:
        graph.invoke(say("lee-secret"), run(**end, user_id="lee"))

    for user, other in ("kim", "lee"), ("lee", "kim"):
        contexts = client.export_messages(subject=user)["contexts"]
        assert contexts[0]["withheld"] > 0
        assert f"{other}-" not in exported(client, user)
    assert messages_of(client, "kim") == ["kim-secret", "kim-second"]
    assert messages_of(client, "lee") == ["lee-secret", "lee-secret"]
    # Each message, and the channel that copies it in the subgraph and in the outer graph.
    assert written_for(client, "lee") == 6


def test_what_both_users_have_said_is_in_the_export_of_each(client):
    for user in "kim", "lee":
        asking_graph(client).invoke(say("Hello."), run(user_id=user))
    assert messages_of(client, "kim") == messages_of(client, "lee") == ["Hello."]


def test_what_a_run_has_left_pending_is_not_the_next_users(client):
    builder = StateGraph(State).add_node("look", lambda _: {"messages": [("ai", "kim-diagnosis")]})
    builder.add_node("ask", lambda _: {"notes": [interrupt("?")]})
    builder.add_edge(START, "look").add_edge(START, "ask")
    graph = builder.compile(CtxvcSaver(client, subject_key="user_id"))
    graph.invoke(say("Hello."), run(user_id="kim"))
    graph.invoke(Command(resume="lee-yes"), run(user_id="lee"))
    assert "kim-diagnosis" in exported(client, "kim")
    assert "lee-yes" in exported(client, "lee")
    assert "kim-" not in exported(client, "lee")
    assert "lee-" not in exported(client, "kim")


def test_a_file_in_a_shared_thread_is_exported_only_for_whoever_brought_it(client):
    def picture(owner):
        data = base64.b64encode(b"\x89PNG\r\n\x1a\n" + owner.encode() * 2000).decode()
        return [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}]

    def owners_of_files(subject):
        files = client.export_messages(subject=subject).get("attachments", [])
        return {base64.b64decode(each["data"])[-3:].decode() for each in files}

    builder = StateGraph(State).add_node("scan", lambda _: {"messages": [("ai", picture("kim"))]})
    builder.add_node("ask", lambda _: {"notes": [interrupt("?")]})
    builder.add_edge(START, "scan").add_edge(START, "ask")
    graph = builder.compile(CtxvcSaver(client, subject_key="user_id"))
    graph.invoke(say("Hello."), run(user_id="kim"))
    graph.invoke(Command(resume="yes"), run(user_id="lee"))
    assert owners_of_files("lee") == set()
    graph.invoke(say(picture("lee")), run(user_id="lee"))
    assert owners_of_files("lee") == {"lee"}
    assert "lee" not in owners_of_files("kim")


def test_a_write_with_a_config_that_the_graph_handed_out_names_its_caller(client):
    graph = asking_graph(client)
    graph.invoke(say("Hello."), run(user_id="kim"))
    listed = next(graph.get_state_history(run(user_id="lee"))).config
    updated = graph.update_state(listed, say("lee-one"))
    graph.update_state(updated, say("lee-two"))
    graph.update_state(graph.get_state(run(user_id="lee")).config, say("lee-three"))
    assert messages_of(client, "lee") == ["lee-one", "lee-two", "lee-three"]
    assert "lee-" not in exported(client, "kim")


def test_a_copy_of_a_thread_goes_with_the_same_person(client):
    graph = asking_graph(client)
    graph.invoke(say("Hello."), run(), context=Context(17))
    graph.checkpointer.copy_thread("t", "copy")
    client.forget(subject="17", now=True)
    assert names(client) == []


def test_the_store_labels_a_namespace_by_its_template_whoever_writes(client):
    store = CtxvcStore(client, subject_namespaces=[("users", "{user_id}")])
    for namespace in ("users", "kim", "likes"), ("users", "lee"), ("users",), ("orders", "kim"):
        store.put(namespace, "key", {"text": "tea"})
    answer = client.forget(subject="kim", now=True)
    assert names(client) == ["store/orders/kim", "store/users", "store/users/lee"]
    assert answer["certificate"]["left"]["names"] == 1
    with pytest.raises(InvalidError, match="names no subject"):
        CtxvcStore(client, subject_namespaces=[("users",)])


def test_whoever_answers_an_interrupt_is_a_subject_although_no_checkpoint_follows(client):
    graph = asking_graph(client, 2)
    graph.invoke(say("Hello."), run(user_id="kim"))
    graph.invoke(Command(resume="lee-secret"), run(user_id="lee"))
    assert names(client, subject="lee") == ["langgraph/t"]
    assert "lee-secret" in exported(client, "lee")
    assert written_for(client, "lee") == 1
    assert "lee-" not in exported(client, "kim")


def test_an_update_that_copies_a_checkpoint_names_its_caller(client):
    graph = asking_graph(client)
    graph.invoke(say("Hello."), run(user_id="kim"))
    graph.update_state(run(user_id="lee"), [(say("lee-copy"), "inner")], "__copy__")
    assert "lee-" not in exported(client, "kim")


@pytest.mark.parametrize("user", ["", float("nan"), {"id": 17}, object()])
def test_an_id_must_have_a_text_of_its_own(client, user):
    with pytest.raises(InvalidError, match="'user_id'"):
        asking_graph(client).invoke(say("Hello."), run(user_id=user))
    assert names(client) == []


def test_a_runs_context_comes_before_the_metadata_that_it_inherits(client):
    graph = asking_graph(client).with_config(metadata={"user_id": "admin"})
    graph.invoke(say("Hello."), run(), context=Context(17))
    assert names(client, subject="17") == names(client)
    assert names(client, subject="admin") == []


class Ledger(MessagesState):
    story: Annotated[str, operator.add]
    votes: Annotated[dict, operator.or_]
    records: Annotated[list, operator.add]
    digest: list


def ledger_graph(client):
    def note(state, config):
        user, text = config["configurable"]["user_id"], state["messages"][-1].content
        return {
            "story": text + ". ",
            "votes": {f"{user}-mail": {"role": f"{user}-role", "vote": "yes"}},
            "records": [{"type": f"{user}-illness"}],
            "digest": ["; ".join([*state.get("digest", []), text])],
        }

    builder = StateGraph(Ledger).add_node(note).add_edge(START, "note")
    return builder.compile(CtxvcSaver(client, subject_key="user_id"))


@pytest.mark.parametrize(
    "then", ["", "copy", "prune and copy", "forget and copy", "prune, forget, copy"]
)
def test_channels_that_mix_several_people_leak_nothing(client, then):
    graph = ledger_graph(client)
    for turn in range(2):
        for user in "kim", "lee":
            graph.invoke(say(f"{user}-said-{turn}"), run(user_id=user))
    client.append("langgraph/t", "user", "kim-aside", subject="kim")
    if "prune" in then:
        graph.checkpointer.prune(["t"])
        assert written_for(client, "lee") > 0
    if "forget" in then:
        client.forget(subject="kim", now=True)
    if "copy" in then:
        graph.checkpointer.copy_thread("t", "copy")
    assert "kim-" not in exported(client, "lee")
    if "forget" not in then:
        assert "lee-" not in exported(client, "kim")
    if "prune" not in then:
        assert all(it in exported(client, "lee") for it in ("said-1", "-role", "-illness"))


@pytest.mark.parametrize("is_copied", [False, True])
def test_an_answer_or_an_update_is_its_givers_alone(client, is_copied):
    graph = asking_graph(client, 3)
    graph.invoke(say("Hello."), run(user_id="kim"))
    graph.invoke(Command(resume="kim-1", update={"notes": ["kim-update"]}), run(user_id="kim"))
    graph.invoke(Command(resume="lee-2"), run(user_id="lee"))
    if is_copied:
        graph.checkpointer.copy_thread("t", "copy")
        graph.checkpointer.delete_thread("t")
    assert "lee-2" in exported(client, "lee")
    assert "kim-update" in exported(client, "kim")
    assert "kim-" not in exported(client, "lee")
    assert "lee-" not in exported(client, "kim")


def test_a_repeated_request_does_not_go_to_another_tenants_person(client):
    for tenant in "acme", "globex":
        client.set(f"{tenant}/users/9", "town", "Lyon", subject="9", tenant=tenant)
    client.forget(subject="9", prefix="acme")
    with pytest.raises(InvalidError, match="each of 2 tenants"):
        client.forget(subject="9")


def test_a_copy_stays_within_its_subjects_tenant(client):
    ledger_graph(client).invoke(say("Hello."), run(user_id="kim"))
    client.label("langgraph/t", subject="17", tenant="langgraph")
    with pytest.raises(InvalidError, match="tenant 'langgraph'"):
        client.copy_thread("langgraph/t", target="globex/t")


@pytest.mark.parametrize("subject", ["ada@example.com", "ada@x"])
def test_the_answer_to_a_request_holds_no_id(client, subject):
    client.set("profile", "town", "Lyon", subject=subject)
    client.set(f"users/{subject}/notes", "town", "Lyon")
    answer = client.forget(subject=subject)
    assert "ada@" not in str(answer)
    assert answer["certificate"]["left"]["names"] == 1
