"""The checkpointer's contract, call by call."""

import dataclasses
import enum
import math
import random
import uuid
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from decimal import Decimal

import pydantic
import pytest
from langchain_core import messages as lc
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Interrupt, Send

from ctxvc import Client, InvalidError
from ctxvc.langgraph import CtxvcSaver

PHONE = "+1 415 555 0132"


class Person(pydantic.BaseModel):
    phone: str
    born: datetime


@dataclasses.dataclass
class Parcel:
    to: Person
    label: bytes


class Colour(str, enum.Enum):
    RED = "red"


class Signed(lc.HumanMessage):
    by: str


def at(thread="t", namespace="", checkpoint=None):
    return {
        "configurable": {
            "thread_id": thread,
            "checkpoint_ns": namespace,
            "checkpoint_id": checkpoint,
        }
    }


def put(saver, config, values, metadata=None, **fields):
    versions = dict.fromkeys(values, 1)
    checkpoint = {
        **empty_checkpoint(),
        "channel_values": values,
        "channel_versions": versions,
        **fields,
    }
    return saver.put(config, checkpoint, metadata or {}, versions)


def values_at(saver, config):
    return saver.get(config)["channel_values"]


@pytest.fixture
def saver(client):
    return CtxvcSaver(client)


@pytest.fixture
def fresh(daemon):
    """Makes savers that remember nothing, as in another process."""
    return lambda **options: CtxvcSaver(Client(daemon.address), **options)


def odd_values():
    person = Person(phone=PHONE, born=datetime(1990, 1, 2, tzinfo=timezone.utc))
    call = {"name": "dial", "args": {"number": PHONE, "wait": math.inf}, "id": "c1"}
    usage = {"input_tokens": 415, "output_tokens": 1, "total_tokens": 416}
    return {
        "plain": {"a": [1, 1.0, True, None, 2**100, "\ud800é"], "b": PHONE},
        "tagged": {"$": "b", 7: (-math.inf, b"\xff\x00" + PHONE.encode(), bytearray(b"x"))},
        "objects": [
            Parcel(person, b"\x80"),
            {PHONE},
            deque([1]),
            Decimal("1.10"),
            uuid.UUID(int=7),
            Colour.RED,
        ],
        "when": datetime(2020, 1, 2, tzinfo=timezone.utc),
        "tasks": [Send("node", {"messages": [lc.HumanMessage(PHONE)]}), Interrupt(PHONE, id="i")],
        "nothing": None,
        "messages": [
            lc.SystemMessage("Be brief.", mood="calm"),
            lc.HumanMessage([{"type": "text", "text": PHONE}], name="ada", id="1"),
            lc.AIMessage("", tool_calls=[call], usage_metadata=usage, additional_kwargs={"$": 1}),
            lc.ToolMessage("busy", tool_call_id="c1", status="error", artifact=person),
            lc.ChatMessage(PHONE, role="critic"),
            lc.AIMessageChunk("par"),
            Signed("Mine.", by="ada"),
            {"role": "user", "content": PHONE},
            {"role": "user", "content": "x", "lc": "d"},
        ],
    }


def test_values_come_back_exactly(saver, fresh):
    values = odd_values()
    config = put(saver, at(), {**values, "nan": math.nan})
    saver.put_writes(config, list(values.items()), "task")
    found = fresh().get_tuple(config)
    got = found.checkpoint["channel_values"]
    assert math.isnan(got.pop("nan"))
    assert got == values
    assert {k: repr(v) for k, v in got.items()} == {k: repr(v) for k, v in values.items()}
    assert {channel: value for _, channel, value in found.pending_writes} == values


def test_forget_reaches_every_kind_of_value(daemon, saver):
    config = put(saver, at(), odd_values(), {"caller": PHONE})
    saver.put_writes(config, list(odd_values().items()), "task")
    saver.get_tuple(config)
    daemon.run("forget", "langgraph/t", "--text", PHONE, "--now")
    found = saver.get_tuple(at())
    assert PHONE not in repr(found)
    assert not daemon.holds(PHONE)
    assert found.checkpoint["channel_values"]["objects"][0].to.phone == "[forgotten]"


@pytest.mark.parametrize(
    "text", ["415", "1990", "Person", "Signed", "msgpack", "status", "step", "messages", "dial"]
)
def test_a_thread_loads_whatever_was_cut(daemon, saver, text):
    put(saver, at(), odd_values(), {"step": 415}, channel_versions={"plain": 4150})
    daemon.run("forget", "langgraph/t", "--text", text)
    found = saver.get_tuple(at())
    assert (found.metadata["step"], found.checkpoint["channel_versions"]) == (415, {"plain": 4150})
    assert len(found.checkpoint["channel_values"]["messages"]) == 9


def test_forgetting_a_channel_or_everything(daemon, saver):
    put(saver, at(), odd_values())
    daemon.run("forget", "langgraph/t", "objects")
    got = values_at(saver, at())
    assert "objects" not in got
    assert got["when"] == odd_values()["when"]
    Client(daemon.address).forget(context="langgraph/t", all=True)
    assert saver.get_tuple(at()) is None
    config = put(saver, at(), odd_values())
    assert values_at(saver, config) == odd_values()


def test_the_serializer_decides_which_classes_are_built(saver, fresh):
    put(saver, at(), odd_values())
    strict = fresh(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    assert type(values_at(strict, at())["objects"][0]) is dict
    assert (
        type(values_at(strict.with_allowlist([(__name__, "Parcel")]), at())["objects"][0]) is Parcel
    )
    with pytest.raises(InvalidError, match="encrypt"):
        fresh(serde=EncryptedSerializer(cipher=None))


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_and_forks_read_back(saver, fresh, seed):
    rng = random.Random(seed)
    savers, history, config, messages = [saver, fresh()], [], at(), []
    for step in range(80):
        place = rng.randrange(len(messages) + 1)
        new = lc.AIMessage(
            rng.choice("ab"), id=rng.choice([None, str(step)]), response_metadata={"n": 1}
        )
        edit = rng.choice(["append"] * 4 + ["insert", "remove", "in place", "shuffle", "fork"])
        if edit == "insert":
            messages.insert(place, new)
        elif edit == "remove":
            del messages[place : place + 2]
        elif edit == "in place" and messages:
            messages[place - 1].response_metadata["n"] = rng.choice([True, 1.0, 2])
        elif edit == "shuffle":
            rng.shuffle(messages)
        elif edit == "fork" and history:
            config = rng.choice(history)[0]
            messages = values_at(saver, config)["messages"]
        else:
            messages.append(new)
        config = put(savers[rng.random() < 0.2], config, {"messages": messages})
        history.append((config, repr(messages)))
    listed = [
        (each.config, repr(each.checkpoint["channel_values"]["messages"]))
        for each in fresh().list(at())
    ]
    assert listed == history[::-1]


def test_sends_only_what_changed(relay):
    saver = CtxvcSaver(Client(relay.address))
    messages = [lc.HumanMessage(str(i), id=str(i)) for i in range(51)]
    config = put(saver, at(), {"messages": messages[:50], "same": "x"})
    messages[20].content = "edited"
    relay.calls.clear()
    put(saver, config, {"messages": messages[2:], "same": "x"})
    [(_, request, _)] = relay.calls
    assert [each["content"] for each in request["messages"] if type(each) is dict] == [
        "edited",
        "50",
    ]
    diff = Client(relay.address).diff("langgraph/t", from_="main~1")
    assert [len(diff["messages"][name]) for name in ("added", "removed")] == [2, 3]
    assert diff["changed"] == {}


def test_what_a_reader_changes_stays_its_own(saver):
    put(saver, at(), odd_values())
    got = values_at(saver, at())
    got["messages"][1].content[0]["text"] = got["messages"][7]["content"] = got["plain"]["b"] = ""
    assert values_at(saver, at()) == odd_values()


def test_first_write_stands_and_last_interrupt(saver, fresh):
    config = put(saver, at(), {})
    for writes in ([("x", 1)], [("__interrupt__", "a")], [("x", 2)], [("__interrupt__", "b")]):
        fresh().put_writes(config, writes, "task")
    assert saver.get_tuple(config).pending_writes == [
        ("task", "__interrupt__", "b"),
        ("task", "x", 1),
    ]


def test_writes_may_overtake_their_checkpoint(saver, fresh):
    early = at(checkpoint=empty_checkpoint()["id"])
    saver.put_writes(early, [("x", 1)], "task")
    put(saver, at(), {}, id=early["configurable"]["checkpoint_id"])
    assert fresh().get_tuple(early).pending_writes == [("task", "x", 1)]


def test_putting_an_id_again_replaces_it_and_keeps_its_writes(saver):
    config = put(saver, at(), {"x": 1}, id="a")
    saver.put_writes(config, [("y", 1)], "task")
    put(saver, at(), {"x": 2}, id="a")
    [found] = saver.list(at())
    assert (found.checkpoint["channel_values"], found.pending_writes) == (
        {"x": 2},
        [("task", "y", 1)],
    )


def test_finds_ids_that_were_written_out_of_order(saver, fresh):
    for name in "cab":
        put(saver, at(), {"x": name}, id=name)
    assert [values_at(fresh(), at(checkpoint=name))["x"] for name in "abc"] == list("abc")
    assert saver.get_tuple(at(checkpoint="d")) is None


def test_finds_an_old_id_without_reading_the_log(relay, saver):
    configs = [at()]
    for n in range(300):
        configs.append(put(saver, configs[-1], {"x": n}))
    reader = CtxvcSaver(Client(relay.address))
    for n in (0, 1, 10, 11, 12, 150, 266, 267, 268, 298):
        assert values_at(reader, configs[n + 1]) == {"x": n}
    assert all(request["limit"] for name, request, _ in relay.calls if name == "log")
    put(saver, at(), {"x": "again"}, id=configs[5]["configurable"]["checkpoint_id"])
    put(saver, configs[-1], {"x": "last"})
    assert values_at(reader, configs[5]) == {"x": "again"}


def test_a_lost_answer_doubles_nothing(client, relay):
    saver = CtxvcSaver(Client(relay.address))
    relay.lose_answers += ["commit", "note"]
    config = put(saver, at(), {"messages": [lc.HumanMessage("once")], "x": 1})
    saver.put_writes(config, [("x", 2)], "task")
    assert len(client.log("langgraph/t")["commits"]) == 1
    assert saver.get_tuple(config).pending_writes == [("task", "x", 2)]


def test_racing_savers_spoil_no_checkpoint(fresh):
    def write(name):
        saver, config, written = fresh(), at(), []
        for count in range(1, 15):
            values = {
                "messages": [lc.HumanMessage(f"{name}{i}") for i in range(count)],
                name: count,
            }
            config = put(saver, config, values)
            written.append((config, values))
        return written

    with ThreadPoolExecutor() as pool:
        for config, values in sum(pool.map(write, "abc"), start=[]):  # noqa: RUF017
            assert values_at(fresh(), config) == values


def test_lists_and_deletes_by_thread(saver, fresh):
    places = [
        ("a", ""),
        ("a", "b"),
        ("a/b", ""),
        ("a%2Fb", ""),
        ("a0", ""),
        ("", "x/y"),
        ("\ud800", ""),
    ]
    configs = [put(saver, at(*place), {"x": i}, {"odd": i % 2}) for i, place in enumerate(places)]

    def listed(config, **options):
        return [configs.index(each.config) for each in saver.list(config, **options)]

    assert listed(None) == [6, 5, 4, 3, 2, 1, 0]
    assert listed(None, filter={"odd": 1}, before=configs[5], limit=1) == [3]
    assert listed({"configurable": {"thread_id": "a"}}) == [1, 0]
    assert (listed(configs[1]), listed(at("a")), listed(None, limit=0)) == ([1], [0], [])
    fresh().delete_thread("a")
    assert listed(None) == [6, 5, 4, 3, 2]
    assert values_at(saver, put(saver, at("a"), {"x": 0})) == {"x": 0}


def test_others_notes_are_passed_over_and_their_facts_stay(client, saver):
    values = {"messages": [lc.HumanMessage("hello")], "x": 1}
    config = put(saver, at(), values)
    client.note("langgraph/t", note={"rating": 5})
    client.set("langgraph/t", "the.owner", "ada")
    found = saver.get_tuple(at())
    assert (found.checkpoint["channel_values"], found.pending_writes) == (values, [])
    assert values_at(saver, put(saver, config, values)) == values
    assert client.get("langgraph/t", "the.owner")["value"] == "ada"


def test_a_delta_channel_keeps_its_history_or_is_refused(client, saver, fresh):
    counters = {"counters_since_delta_snapshot": {"x": (1, 1)}}
    seeded = put(saver, put(saver, at(), {}, counters), {"x": [0]}, counters)
    saver.put_writes(seeded, [("x", 2), ("y", "b")], "a", "second")
    saver.put_writes(seeded, [("x", 1)], "b", "first")
    saver.put_writes(put(saver, seeded, {}, counters), [("x", "of a fork")], "c")
    parent = put(saver, seeded, {}, counters)
    saver.put_writes(parent, [("x", 3)], "d")
    last = put(saver, parent, {}, counters)

    client.retain(prefix="langgraph", trim_after="1us")
    assert fresh().get_delta_channel_history(config=last, channels=["x", "y"]) == {
        "x": {"seed": [0], "writes": [("b", "x", 1), ("a", "x", 2), ("d", "x", 3)]},
        "y": {"writes": [("a", "y", "b")]},
    }
    client.branch("langgraph/t", name="keep-history", delete=True)
    client.retain(prefix="langgraph", trim_after="1us")
    with pytest.raises(InvalidError, match="has lost a checkpoint"):
        fresh().get_delta_channel_history(config=last, channels=["x"])
