"""From a wrong fact to proof of its fix."""

import asyncio
import json
import re

import pytest
from ctxvc import Client, DeniedError


async def from_the_facts(answer):
    days = re.findall(r"(\d+) days", answer.seen.raw.decode())
    await answer.reply(json.dumps({"days": [int(it) for it in days]}))


def ask(site, context, history=()):
    history = [*history, {"role": "user", "content": "What is the window for returns?"}]
    reply, _ = site.chat(history, Ctxvc_Context=context, Ctxvc_Budget="2000")
    return [*history, reply]


@pytest.fixture
def wrong(site, provider):
    """Three replies that were given 90 days, among others. Returns that version's commit."""
    provider.script.extend([from_the_facts] * 99)
    site.client.set("kb", "window", "14 days")
    for name in ("a/1", "a/2", "b/1", "b/own"):
        site.client.inherit(name, "kb")
    site.client.set("b/own", "window", "90 days", force=True)
    history = ask(site, "a/1")
    commit = site.client.set("kb", "window", "90 days")["commit"]
    ask(site, "a/1", history)
    site.client.branch("kb", name="fix")
    site.client.set("kb", "window", "30 days", branch="fix")
    site.client.set("kb", "window", "90 days")
    for name in ("a/2", "b/1", "b/own"):
        ask(site, name)
    site.client.set("kb", "window", "30 days")
    ask(site, "a/2")
    provider.seen.clear()
    return commit


def affected(site, rev, **options):
    return site.client.affected("kb", "window", rev=rev, **options)["replies"]


def test_affected_lists_the_replies_that_were_given_one_version(site, wrong):
    replies = affected(site, wrong)
    assert [it["context"] for it in replies] == ["a/1", "a/2", "b/1"]
    assert all(it["text"] == '{"days": [90]}' for it in replies)
    assert [it["text"] for it in affected(site, "")] == ['{"days": [30]}']
    assert len(affected(site, wrong, prefix="a")) == 2
    assert affected(site, wrong, since=replies[1]["time"], until=replies[1]["time"]) == replies[1:2]


def test_affected_finds_a_fact_that_was_recalled_and_keeps_to_the_scope(site):
    site.client.set("a/notes", "window", "Returns take 90 days.")
    for name in ("a/1", "b/1"):
        site.chat(
            [{"role": "user", "content": "Returns?"}],
            Ctxvc_Context=name,
            Ctxvc_Budget="999",
            Ctxvc_Recall_From="a",
        )
    assert len(site.client.affected("a/notes", "window")["replies"]) == 2
    with Client(site.daemon.address, token=site.client.create_token(prefix="a")["token"]) as scoped:
        assert [it["context"] for it in scoped.affected("a/notes", "window")["replies"]] == ["a/1"]


def test_a_replay_has_todays_facts_and_the_history_of_then_and_stores_nothing(
    site, provider, wrong
):
    first = site.calls("a/1")[0]
    before = site.daemon.run("log", "a/1", "--all", "--json"), site.daemon.run("ls", "--json")
    replayed = site.client.replay("a/1", rev=first, model="other")
    assert (replayed["then"]["text"], replayed["now"]["text"]) == (
        '{"days": [14]}',
        '{"days": [30]}',
    )
    assert replayed["now"]["request"] == provider.seen[-1].body
    assert (provider.seen[-1].body["model"], provider.seen[-1].raw.count(b"returns?")) == (
        "other",
        1,
    )
    assert site.client.replay("a/1", rev=first, at=first)["now"]["text"] == '{"days": [14]}'
    assert (
        site.client.replay("a/1", rev=first, knowledge="kb", at=wrong)["now"]["text"]
        == '{"days": [90]}'
    )
    hidden = site.client.replay(
        "a/1",
        rev=first,
        policy="fields: {session: {window: {type: string, pii: true}}}",
        format="anthropic",
    )
    assert (hidden["now"]["text"], provider.seen[-1].target) == ('{"days": []}', "/v1/messages")
    assert before == (
        site.daemon.run("log", "a/1", "--all", "--json"),
        site.daemon.run("ls", "--json"),
    )
    shown = site.command("replay", "a/1", first).stdout
    assert re.search(r'-.*14 days.*\n\+.*30 days(.*\n)+.*\[14\]} +\| +{"days": \[30\]}', shown)


def test_a_reply_with_only_a_receipt_can_be_replayed(site, provider):
    provider.script.append(from_the_facts)
    question = {"role": "user", "content": "When?"}
    turn = site.client.commit(
        "c", append=[question], set={"window": {"value": "90 days"}}, render={}
    )
    site.client.commit(
        "c", append=[{"role": "assistant", "content": "90"}], receipt=turn["prompt"]["receipt"]
    )
    site.client.set("c", "window", "30 days")
    [reply] = site.client.affected("c", "window", rev="main~1")["replies"]
    replayed = site.client.replay("c", rev=reply["commit"], provider="main", model="m")
    assert replayed["now"]["text"] == '{"days": [30]}'


def test_a_replay_gives_the_provider_no_tool_to_run_and_no_forgotten_text(site, provider):
    tools = [
        {"type": "mcp", "server_url": "https://mcp.invalid"},
        {"type": "function", "name": "look"},
    ]
    site.openai(Context="c").responses.create(model="m", input="I am Ada Lovelace.", tools=tools)
    site.client.forget("c", text="Ada Lovelace")
    assert "'mcp'" in site.client.replay("c")["warnings"][0]
    assert provider.seen[-1].body["tools"] == tools[1:]
    assert b"Ada" not in provider.seen[-1].raw
    for grant in ({"no_proxy": True}, {"read_only": True}, {"prefix": "other"}):
        with (
            Client(site.daemon.address, token=site.client.create_token(**grant)["token"]) as it,
            pytest.raises(DeniedError),
        ):
            it.replay("c")


def test_a_list_is_counted_limited_and_checked(site, provider, wrong, tmp_path):
    listed = site.daemon.run("affected", "kb", "window", "--rev", wrong, "--json")

    def replay(*words):
        return site.command("replay", "--list", "-", *words, input=listed)

    assert json.loads(replay("--dry-run", "--json").stdout)["tokens"] > 100
    assert provider.seen == []
    schema = tmp_path / "schema.json"
    schema.write_text(
        '{"properties": {"days": {"items": {"$ref": "#/$defs/a"}}},"$defs": {"a": {"maximum": 30}}}'
    )
    for check in (
        ["--contains", "30"],
        ["--lacks", "90"],
        ["--schema", schema],
        ["--check", "grep -q 30"],
    ):
        assert replay(*check).returncode == 0
        drifted = replay(*check, "--knowledge", "kb", "--at", wrong)
        assert (drifted.returncode, "3 drifted" in drifted.stdout) == (3, True)

    assert replay("--check", "./no-such-script").returncode == 1
    assert (
        site.command("replay", "--list", "-", "--lacks", "90", input='{"replies": []}').returncode
        == 2
    )

    running = []

    async def slowly(answer):
        running.append(running[-1] + 1 if running else 1)
        await asyncio.sleep(0.2)
        running.append(running[-1] - 1)
        await answer.send(500, {"error": {"message": "Down."}})

    provider.script.extendleft([slowly] * 3)
    failed = replay("--jobs", "2", "--lacks", "90")
    assert (failed.returncode, failed.stdout.count("Down."), max(running)) == (1, 3, 2)
