"""Moving threads from LangGraph's own savers."""

from contextlib import contextmanager

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from postgres import postgres_url
from test_threads import THREAD, ask, chain, echo, say, texts

from ctxvc import InvalidError
from ctxvc.langgraph import CtxvcSaver, _copying


@contextmanager
def postgres(folder):
    with postgres_url(folder) as url, PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        yield saver


def sqlite(folder):
    return SqliteSaver.from_conn_string(str(folder / "threads.db"))


def build(saver):
    return chain(echo, ("agent", chain(ask).compile())).compile(saver)


def history(graph, config):
    return [
        (it.config, it.next, it.values, it.metadata, it.interrupts)
        for it in graph.get_state_history(config)
    ]


@pytest.mark.parametrize("open_source", [postgres, sqlite])
def test_threads_come_with_history_and_interrupts_and_go_on(
    folder, client, monkeypatch, open_source
):
    monkeypatch.setattr(_copying, "_PAGE", 4)
    saver = CtxvcSaver(client, subject_key="user_id")
    configs = [{"configurable": {"thread_id": f"a/{it}", "user_id": "kim"}} for it in range(3)]
    with open_source(folder) as source:
        old = build(source)
        for config in configs:
            say(old, "one", config, tier="gold")
        part = saver.copy_from(source, ["a/0"])
        for config in configs:
            old.invoke(Command(resume="yes"), config)
            say(old, "two", config)
        assert part + saver.copy_from(source) == len(list(source.list(None)))
        commits = client.verify()["commits"]
        assert (saver.copy_from(source), client.verify()["commits"]) == (0, commits)
        for config in configs:
            plain = {"configurable": {"thread_id": config["configurable"]["thread_id"]}}
            assert history(build(saver), plain) == history(old, plain)
    assert len(client.ls(subject="kim")["contexts"]) == 3
    assert texts(build(saver).invoke(Command(resume="no"), configs[0]))[2:] == [
        "yes for gold",
        "two",
        "gold: two",
        "no for gold",
    ]


def test_a_thread_whose_versions_are_texts_goes_on(client):
    old, new = InMemorySaver(), CtxvcSaver(client)
    say(chain(echo).compile(old), "one")
    for it in reversed(list(old.list(THREAD))):
        versions = it.checkpoint["channel_versions"]
        new.put(it.parent_config or THREAD, it.checkpoint, it.metadata, versions)
    assert say(chain(echo).compile(new), "two") == ["one", "None: one", "two", "None: two"]


@pytest.mark.parametrize("change", ["run", "prune", "forget", "delete_for_runs"])
def test_a_second_copy_undoes_nothing_that_was_done_since(client, change):
    source, saver = InMemorySaver(), CtxvcSaver(client)
    old, new = chain(echo).compile(source), chain(echo).compile(saver)
    say(old, "one")
    say(old, "two", {**THREAD, "metadata": {"run_id": "second"}})
    saver.copy_from(source)
    if change == "run":
        say(new, "new side")
        say(old, "old side")
    elif change == "prune":
        saver.prune(["t"])
    elif change == "forget":
        client.forget("langgraph/t", all=True, now=True)
    else:
        saver.delete_for_runs(["second"])
    later = {"configurable": {"thread_id": "u"}}
    say(old, "three", later)
    before = history(new, THREAD)
    with pytest.raises(InvalidError, match=r"all but 1 .* has changed since it was copied"):
        saver.copy_from(source)
    assert history(new, THREAD) == before
    assert history(new, later) == history(old, later)
