import asyncio
import io
import json
import math
import os
import random
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from daemon import Daemon

import ctxvc
from ctxvc import AsyncClient, Client
from ctxvc._operations import Operations


def said(text):
    return {"role": "user", "content": text}


def values(state):
    return {key: fact["value"] for key, fact in state["facts"].items()}


def test_has_each_operation_of_the_daemon_and_no_other(daemon):
    class Recorder:
        def call(self, name, request):
            called.add(name)
            yield from ()

    called = set()
    client = Client(daemon.address)
    client._link = Recorder()
    for name in (name for name in vars(Operations) if not name.startswith("_")):
        method = getattr(client, name)
        method(*["x"] * (method.__wrapped__.__code__.co_argcount - 1))
    assert called == daemon.requests().keys()


def test_what_goes_in_comes_out(client):
    message = {
        "z": 2**200 + 1,
        "role": "user",
        "content": "é 😀 \ud800 \x00 \\ud800",
        "a": [0.1, None],
    }
    client.commit("c", append=[message], set={"k": {"value": None}})
    for state in (client.show("c"), client.state("c")):
        assert json.dumps(state["messages"]) == json.dumps([message])
        assert values(state) == {"k": None}


def test_errors_have_types(client):
    first = client.set("c", "k", 1)["commit"]
    head = client.set("c", "k", 2)["commit"]
    with pytest.raises(ctxvc.ConflictError) as caught:
        client.set("c", "k", 3, expect=first)
    assert caught.value.conflict["head"] == head
    with pytest.raises(ctxvc.NotFoundError):
        client.get("c", "other")
    with pytest.raises(ctxvc.InvalidError, match="ttl"):
        client.set("c", "k", 1, tll="1h")
    for value in (math.nan, b"bytes", "x" * 61 * 2**20):
        with pytest.raises(ctxvc.InvalidError):
            client.set("c", "k", value)
    assert client.get("c", "k")["value"] == 2


def test_survives_a_restart_between_calls_and_during_one(daemon, client):
    client.append("c", "user", "one")
    daemon.restart()
    client.tag("c", name="v1")
    daemon.kill()
    later = threading.Timer(0.1, daemon.start)
    later.start()
    client.append("c", "user", "two")
    later.join()
    assert client.state("c")["messages"] == [said("one"), said("two")]


def test_a_lost_answer_doubles_nothing(relay):
    relay.lose_answers += ["commit", "commit"]
    done = Client(relay.address).turn("c", append=[said("once")])
    assert done["replayed"]
    assert done["state"]["messages"] == [said("once")]


def test_repeats_no_write_that_lacks_a_request_id(client, relay):
    client.set("c", "k", 1)
    relay.lose_answers.append("drop")
    with pytest.raises(ctxvc.OutcomeUnknownError):
        Client(relay.address).drop("c")
    assert len(relay.calls) == 1


def test_giving_up_names_the_request_id(client, relay):
    relay.lose_answers += ["append", "show"]
    impatient = Client(relay.address, retry_for=0)
    with pytest.raises(ctxvc.OutcomeUnknownError) as caught:
        impatient.append("c", "user", "once")
    assert client.append("c", "user", "once", request_id=caught.value.request_id)["replayed"]
    with pytest.raises(ctxvc.UnavailableError):
        impatient.show("c")


def test_retries_after_overload_in_a_chunked_answer(relay):
    parts = (b'{"error":{"code":"unavailable",', b'"message":"busy"}}', b"")
    chunks = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in parts)
    relay.canned += [b"HTTP/1.1 503 Busy\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks] * 3
    with pytest.raises(ctxvc.UnavailableError, match="busy"):
        Client(relay.address, retry_for=0).ping()
    assert Client(relay.address).ping()["pid"]


def test_silence_times_out(folder):
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(folder / "s"))
        silent.listen()
        options = {"address": f"unix:{folder}/s", "timeout": 0.01, "retry_for": 0}
        with pytest.raises(ctxvc.UnavailableError, match="no answer"):
            Client(**options).ping()
        with pytest.raises(ctxvc.UnavailableError, match="no answer"):
            asyncio.run(AsyncClient(**options).ping())


@pytest.mark.parametrize("seed", range(3))
def test_the_cached_state_equals_a_whole_read(daemon, client, seed):
    rng = random.Random(seed)
    other = Client(daemon.address)
    for step in range(120):
        client.turn("c", append=[said(f"secret-{step}.")])
        key = f"k{rng.randrange(6)}"
        ids = other.show("c")["message_ids"]
        name, *arguments, options = rng.choice(
            [("set", key, step, {"kind": rng.choice(["fact", "summary", "api"])})] * 20
            + [
                ("commit", {"remove": [key]}),
                ("commit", {"remove_messages": [rng.choice(ids)]}),
                ("commit", {"replace": [{"id": rng.choice(ids), "message": said("edited")}]}),
                ("rollback", f"main~{rng.randrange(5)}", {}),
                ("deprecate", key, {}),
            ] * 4
            + [("forget", {"text": f"secret-{step}."}), ("drop", {})]
        )  # fmt: skip
        with suppress(ctxvc.NotFoundError):
            if name == "forget":
                other.forget(context="c", **options)
            else:
                getattr(other, name)("c", *arguments, **options)
        other.commit("c", next_turn=True)
        mended, whole = client.state("c"), other.show("c")
        for name, fact in whole["facts"].items():
            fact["weight"] = pytest.approx(fact["weight"], rel=1e-3, abs=1e-4)
            assert mended["facts"][name] == fact
        assert list(mended["facts"]) == list(whole["facts"])
        for name in ("turn", "deprecated", "messages", "message_ids", "epoch", "incarnation"):
            assert mended[name] == whole[name]


def test_asks_only_for_what_changed_and_shares_nothing(relay):
    client = Client(relay.address)
    first = client.turn("c", append=[said("one")], set={"k": {"value": [1]}})["state"]
    first["messages"][0]["content"] = "spoilt"
    first["facts"]["k"]["value"].append(2)
    second = client.turn("c", append=[said("two")])["state"]
    assert relay.calls[-1][2]["state"]["messages"] == [said("two")]
    assert (second["messages"], values(second)) == ([said("one"), said("two")], {"k": [1]})


def test_the_cache_is_bounded(relay):
    client = Client(relay.address, cache_bytes=15_000)
    for name in "ab":
        client.turn(name, append=[said("x" * 10_000)])
    for name, is_cached in (("b", True), ("a", False)):
        client.state(name)
        assert ("since" in relay.calls[-1][1]) == is_cached


def test_reads_states_of_several_pages(client):
    batch = [said(str(i) * 2**20) for i in range(6)]
    assert client.turn("c", append=batch)["state"]["messages"] == batch
    assert client.turn("c", append=batch)["state"]["messages"] == batch * 2


def test_a_sandbox_merges_discards_or_keeps(client):
    def branches():
        return {each["name"] for each in client.branch("c")["branches"]}

    client.set("c", "k", 0)
    with client.sandbox("c") as box:
        box.set("c", "k", 1)
        assert (values(box.state("c")), values(client.state("c"))) == ({"k": 1}, {"k": 0})
        with box.sandbox("c") as inner:
            inner.set("c", "n", 1)
        assert "n" not in values(client.state("c"))
    with suppress(KeyError), client.sandbox("c") as box:
        box.set("c", "k", 2)
        raise KeyError
    assert (values(client.state("c")), branches()) == ({"k": 1, "n": 1}, {"main"})

    def collide():
        with client.sandbox("c") as box:
            box.set("c", "k", 3)
            client.set("c", "k", 4)

    with pytest.raises(ctxvc.ConflictError, match="kept on the branch") as caught:
        collide()
    assert client.get("c", "k", rev=caught.value.branch)["value"] == 3
    assert client.get("c", "k")["value"] == 4


def test_works_under_the_try_command(daemon, client):
    client.set("c", "k", 0)
    script = (
        "import ctxvc; c = ctxvc.Client(); c.set('c', 'k', 1);"
        "c.set('d', 'k', c.get('c', 'k')['value']); exit(1)"
    )
    with pytest.raises(subprocess.CalledProcessError):
        daemon.run("try", "c", "--", sys.executable, "-c", script)
    assert (client.get("c", "k")["value"], client.get("d", "k")["value"]) == (0, 1)


def test_threads_and_forked_children_share_a_client(client):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: client.turn("c", append=[said(i)]), range(100)))
    child = os.fork()
    try:
        mine = said("parent" if child else "child")
        ok = all(
            client.turn(mine["content"], append=[mine])["state"]["messages"][0] == mine
            for _ in range(50)
        )
    except ctxvc.CtxvcError:
        ok = False
    if not child:
        os._exit(not ok)
    assert (ok, os.waitpid(child, 0)[1]) == (True, 0)
    assert sorted(each["content"] for each in client.state("c")["messages"]) == list(range(100))


def test_the_asynchronous_client(daemon):
    client = AsyncClient(daemon.address)

    async def work():
        await asyncio.gather(*(client.append("c", "user", str(i)) for i in range(30)))
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(client.watch("c", wait="20s"), 0.02)
        head = (await client.state("c"))["commit"]
        async with client.sandbox("c") as box:
            await box.set("c", "k", "x" * 2**21 + head)
        return await anext(client.events("c", since=head)), await client.state("c")

    for total in (30, 60):  # In one event loop after another.
        event, state = asyncio.run(work())
        assert (event["commit"], len(state["messages"])) == (state["commit"], total)
        daemon.restart()


def test_events_miss_nothing_across_a_restart(daemon, client):
    events = client.events("c", since=client.set("c", "k", 0)["commit"])
    for value in (1, 2):
        commit = client.set("c", "k", value)["commit"]
        daemon.restart()
        assert next(events)["commit"] == commit


@pytest.fixture
def place():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def test_tls_checks_the_certificate(folder, place):
    request = "openssl req -x509 -nodes -newkey rsa:2048 -keyout key -out cert -subj /CN=localhost"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names], cwd=folder, capture_output=True, check=True)
    (folder / "config").write_text("tls: {certificate: cert, key: key}")
    with Daemon(folder, "--http", place, "--config", folder / "config") as daemon:
        options = {
            "address": f"https://{place}",
            "token": Client(daemon.address).create_token()["token"],
        }
        with pytest.raises(ctxvc.DeniedError, match="certificate"):
            Client(**options).ping()
        options["tls"] = ssl.create_default_context(cafile=folder / "cert")
        large = said("x" * 2**23)
        Client(**options).commit("c", append=[large])
        assert asyncio.run(AsyncClient(**options).state("c"))["messages"] == [large]


def test_tcp_needs_a_token(folder, place, monkeypatch):
    with Daemon(folder, "--http", place) as daemon:
        token = Client(daemon.address).create_token(prefix="acme")["token"]
        monkeypatch.setenv("CTXVC_ADDRESS", f"http://{place}")
        with pytest.raises(ctxvc.DeniedError):
            Client().ls()
        monkeypatch.setenv("CTXVC_TOKEN", token + "\n")
        assert Client().append("acme/1", "user", "hello")["turn"] == 1
        with pytest.raises(ctxvc.DeniedError):
            Client().show("acme2")


@pytest.mark.parametrize(
    ("address", "token", "cause"),
    [
        ("http://ctxvc.invalid", "secret", "in clear"),
        ("http://localhost:1", "secret\r\nX: y", "character"),
        ("http://me:secret@localhost", "", "must be"),
        ("localhost:80", "", "must be"),
        ("http://localhost:port", "", "must be"),
        ("unix:", "", "must be"),
    ],
)
def test_refuses_an_address_before_connecting(address, token, cause):
    with pytest.raises(ctxvc.InvalidError, match=cause) as caught:
        Client(address, token=token)
    assert "secret" not in str(caught.value)


def test_starts_the_default_daemon_or_says_how(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(folder))
        with pytest.raises(ctxvc.UnavailableError, match="start `ctxvcd`"):
            Client().ping()
    client = Client()
    try:
        client.set("c", "k", 1)
        assert (folder / "ctxvc/ctxvc.sock").exists()
    finally:
        subprocess.run(["ctxvc", "stop"], check=True)


def test_the_example(run_example):
    assert run_example("client.py") == "1 EUR\napproved\n"


def test_the_environment_names_the_author(daemon, monkeypatch):
    monkeypatch.setenv("CTXVC_AUTHOR", "planner")
    client = Client(daemon.address)
    client.append("c", "user", "one")
    client.append("c", "user", "two", author="critic")
    assert [each["author"] for each in client.log("c")["commits"]] == ["critic", "planner"]


def test_a_file_goes_up_and_down_in_parts(client):
    data = b"%PDF-1.7" + random.Random(1).randbytes(700_000)
    attached = client.upload("c", data, name="a.pdf")
    assert (attached["type"], attached["size"]) == ("application/pdf", len(data))
    client.download("c", attached["id"], file := io.BytesIO())
    assert file.getvalue() == data


def test_a_cached_state_follows_the_tools_and_settings(client):
    client.turn("c", tools=[{"name": "look"}], settings={"model": "m"})
    state = client.turn("c", settings={})["state"]
    assert state["tools"] == [{"name": "look"}]
    assert state == client.show("c")
