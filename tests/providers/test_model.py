import shutil
import tempfile
import time
from pathlib import Path

import pytest
from ctxvc import Client
from daemon import Daemon
from openai import OpenAI

import embedding_model
import proxy_site
import small_model
from sdk_types import request_of

pytestmark = pytest.mark.skipif(
    not shutil.which("llama-server"),
    reason="install llama.cpp, or micromamba so that it can be fetched",
)


@pytest.fixture(scope="module")
def url():
    with small_model.serve() as base:
        yield base


def test_the_model_answers_from_a_fact_and_follows_its_change(client, url):
    question = {"role": "user", "content": "What is my booking code?"}
    client.commit("real", settings={"model": small_model.NAME, "max_tokens": 60})
    with OpenAI(base_url=url, api_key="none") as model:
        for code in ("QX7712", "ZB9043"):
            prompt = client.commit(
                "real",
                append=[question],
                set={"booking_code": {"value": code, "source": "api:desk"}},
                render={"format": "openai"},
            )["prompt"]
            # The server's penalty, which keeps a summary from looping, would deter it from quoting.
            request = request_of(prompt) | {"extra_body": {"repeat_penalty": 1}}
            reply = model.chat.completions.create(**request).choices[0].message
            assert code in reply.content
            client.commit("real", append=[reply.model_dump()], receipt=prompt["receipt"])
    assert client.why("real")["exact"]


def ask_in(api, site, history, streams):
    """Adds the reply to the history, and returns its text."""
    headers = {"Context": api, "Budget": 2000}
    request = {"model": small_model.NAME, "extra_body": {"repeat_penalty": 1}}
    if api == "messages":
        messages = site.anthropic(**headers).messages
        request |= {"messages": history, "max_tokens": 60}
        if streams:
            with messages.stream(**request) as stream:
                text = stream.get_final_text()
        else:
            text = messages.create(**request).content[0].text
    elif api == "responses":
        answer = site.openai(**headers).responses.create(
            **request, input=history, max_output_tokens=60, stream=streams
        )
        text = "".join(getattr(it, "delta", "") for it in answer) if streams else answer.output_text
    else:
        answer = site.openai(**headers).chat.completions.create(
            **request, messages=history, max_tokens=60, stream=streams
        )
        text = (
            "".join(it.choices[0].delta.content or "" for it in answer)
            if streams
            else answer.choices[0].message.content
        )
    # llama.cpp takes an item only with its type.
    kind = {"type": "message"} if api == "responses" else {}
    history.append({"role": "assistant", "content": text} | kind)
    return text


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_through_the_proxy_the_model_gets_a_fact_and_a_replay_gets_its_fix(url, api):
    with proxy_site.serving(url) as site:
        site.client.set(api, "booking_code", "QX7712")
        history = [{"role": "user", "content": "What is my booking code?"}]
        text = ask_in(api, site, history, streams=True)
        assert "QX7712" in str(site.client.why(api)["request"])
        history.append({"role": "user", "content": "Thank you."})
        ask_in(api, site, history, streams=False)
        assert (len(site.messages(api)), site.branches(api)) == (4, ["main"])

        site.client.set(api, "booking_code", "ZB9043")
        first, _ = site.client.affected(api, "booking_code", rev="main~1")["replies"]
        replayed = site.client.replay(api, rev=first["commit"])
        assert replayed["then"]["text"] == text
        assert "ZB9043" in str(replayed["now"]["request"])
        # The other two APIs lay the prompt out in ways that so small a model doesn't always follow.
        if api == "chat":
            assert "QX7712" in text
            assert "ZB9043" in replayed["now"]["text"]
        assert replayed["now"]["text"]


def test_the_model_does_the_summary_job(url):
    said = [
        ("user", "My bicycle arrived with a bent wheel, and I want a refund."),
        ("assistant", "I am sorry about the bicycle. I have started the refund."),
        ("user", "When will the courier collect it?"),
        ("assistant", "The courier comes on Monday."),
        ("user", "Thanks."),
    ]
    with tempfile.TemporaryDirectory() as name:
        config = Path(name, "config.yaml")
        config.write_text(f"model: {{url: '{url}/chat/completions', name: small, timeout: 2m}}")
        with Daemon(Path(name), "--config", config) as daemon, Client(daemon.address) as client:
            client.set_policy("c", "compaction: {after: 3, keep: 1}")
            client.commit("c", append=[{"role": role, "content": text} for role, text in said])
            deadline = time.monotonic() + 150
            while "conversation_summary" not in (facts := client.show("c")["facts"]):
                assert time.monotonic() < deadline
                time.sleep(0.2)
            summary = facts["conversation_summary"]
            assert "extract" not in summary["source"]
            assert "bicycle" in summary["value"]
            assert client.render("c")["receipt"]["left_out"]["summarised"] == 4


def test_a_real_embedding_model_finds_what_shares_no_word(tmp_path):
    said = {
        "Which musical instrument do I play?": "I practise the cello every evening.",
        "What breed is my dog?": "Otto, our beagle puppy, chewed a slipper.",
        "Where did I go on vacation?": "We spent two sunny weeks of our holiday in Crete.",
    }
    # The server refuses this one until it is shortened: it has a token for every byte.
    texts = [*said.values(), "^~" * 590, *(f"The meeting is in room {n}." for n in range(100))]
    with embedding_model.serve() as base:
        config = tmp_path / "config.yaml"
        config.write_text(f"embeddings: {{url: '{base}/embeddings', name: m, query_timeout: 1m}}")
        with Daemon(tmp_path, "--config", config) as daemon, Client(daemon.address) as client:
            for number, text in enumerate(texts):
                client.append(f"u/{number}", "user", text)
            while (status := client.status()).get("contexts_to_embed"):
                assert not status["problems"]
                time.sleep(0.1)
            for question, answer in said.items():
                assert client.recall(question, prefix="u")["hits"][0]["text"] == answer
                client.append(question, "user", question)
                assert answer in client.render(question, recall_from="u")["text"]
            client.append("other", "user", "How do volcanoes form?")
            assert "<recalled" not in client.render("other", recall_from="u")["text"]
