"""What the proxy stores, and what it passes on, when calls go back, fail or overlap."""

import asyncio
import base64
import http.client
import io
import json
import random
import resource
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import quote

import anthropic
import openai
import pytest
from PIL import Image
from postgres import postgres_url

from provider_server import KEY
from proxy_site import eventually, serving

MAIL = "ada.lovelace@example.com"
REQUESTS = {
    "/chat/completions": {"messages": [{"role": "user", "content": "Hi"}]},
    "/v1/messages": {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 9},
    "/responses": {"input": "Hi"},
}


def user(text):
    return {"role": "user", "content": text}


def texts(messages):
    return [each["content"] for each in messages]


def test_bytes_pass_unchanged_both_ways(site, provider):
    body = b'{ "model":"m",\n "messages": [{"role":"user","content":"caf\\u00e9"}], "top_p": 1.0 }'
    answer = (
        '{ "choices": [ {"message": {"role": "assistant", "content": "\\u00e9", "x": 1.50}} ] }'
    )
    provider.script.append(lambda it: it.send(200, answer, "Set-Cookie: a=b\r\n"))
    response = site.send(body, path="/v1/chat/completions?beta=true", Ctxvc_Context="c", X_Own="1")
    assert response.read().decode() == answer
    assert (response.getheader("x-request-id"), response.getheader("set-cookie")) == ("req_1", None)
    [seen] = provider.seen
    assert (seen.raw, seen.target) == (body, "/v1/chat/completions?beta=true")
    assert seen.headers["x-own"] == "1"
    assert '"x":1.50' in site.daemon.run("show", "c", "--json")


@pytest.mark.parametrize("headers", [{}, {"Ctxvc_Context": "c"}])
def test_main_follows_an_edit_and_a_return(site, headers):
    history = [user("one")]
    for text in ("two", "three"):
        history += [site.chat(history, **headers)[0], user(text)]
    reply, context = site.chat(history, **headers)
    edited = [*history[:2], user("TWO")]
    assert site.chat(edited, **headers)[1] == context
    assert texts(site.messages(context)) == ["one", "You said: one", "TWO", "You said: TWO"]
    [abandoned, _] = site.branches(context)
    assert site.messages(context, abandoned) == [*history, reply]

    site.restart()
    assert site.chat([*history, reply, user("four")], **headers)[1] == context
    [other, _] = site.branches(context)
    assert texts(site.messages(context, other))[-1] == "You said: TWO"
    hits = site.client.search("three", history=True, role="user")["hits"]
    assert len(hits) == 1


@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_requests_can_be_made_again(site, provider, seed):
    dice, lines = random.Random(seed), [[]]
    for step in range(40):
        history = list(dice.choice(lines[-4:]))
        if dice.random() < 0.2:
            history = history[dice.randrange(3) * 2 :]
        if dice.random() < 0.2:
            history = history[: dice.randrange(4) * 2]
        history = [
            user(it["content"]) | {"role": it["role"]} if dice.random() < 0.2 else it
            for it in history
        ]
        history.append(user(dice.choice(["yes", "no", f"text {step}"])))
        system = [{"role": "system", "content": f"day {step // 7}"}] * dice.randrange(2)
        history.append(site.chat(system + history, Ctxvc_Context="c")[0])
        assert site.messages("c") == system + history
        lines.append(history)
    requests = [site.client.why("c", rev=it)["request"] for it in site.calls("c")]
    assert requests == [each.body for each in provider.seen]
    site.daemon.run("verify")


def test_a_changing_system_message_and_a_window_abandon_nothing(site):
    history = []
    for turn in range(6):
        history = [*history[-4:], user(f"question{turn}")]
        reply, context = site.chat([{"role": "system", "content": f"It is {turn}."}, *history])
        history.append(reply)
    assert (site.names(), site.branches(context)) == ([context], ["main"])
    assert len(site.client.search("question2", history=True, role="user")["hits"]) == 1


def test_a_call_with_no_context_starts_one_in_any_doubt(site):
    reply, first = site.chat([user("Hi")])
    assert site.chat([user("Hi")])[1] != first
    history = [user("Hi"), reply, user("It is me.")]
    reply, third = site.chat(history)
    assert len(site.names()) == 3
    history += [reply, user("Again.")]
    assert site.chat(history)[1] == third
    other = "Bearer " + site.client.create_token(prefix="acme")["token"]
    assert site.chat(history, Authorization=other)[1].startswith("acme/calls/")


def test_subjects_tell_equal_conversations_apart(site):
    opened = {who: site.chat([user("Hi")], Ctxvc_Subject=who) for who in ("kim", "lee")}
    for who, (reply, context) in opened.items():
        assert site.chat([user("Hi"), reply, user(who)], Ctxvc_Subject=who)[1] == context
        assert [it["name"] for it in site.client.ls(subject=who)["contexts"]] == [context]


@pytest.mark.parametrize("is_erased", [False, True])
@pytest.mark.parametrize(
    "headers", [{}, {"Ctxvc_Context": "c"}, {"Ctxvc_Context": "c", "Ctxvc_Budget": "2000"}]
)
@pytest.mark.parametrize("said", [MAIL, f"I am {MAIL}, truly."])
def test_a_resent_history_brings_no_forgotten_text_back(site, provider, headers, is_erased, said):
    tools = [{"type": "function", "function": {"name": "look"}}]
    request = {"model": "m", "user": MAIL, "messages": [user(said)], "tools": tools}
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "look", "arguments": f'{{"a":"{MAIL}"}}'},
    }
    answer = {
        "choices": [{"message": {"role": "assistant", "content": None, "tool_calls": [call]}}]
    }
    provider.script.append(lambda it: it.send(200, answer))
    context = site.send(request, **headers).getheader("Ctxvc-Context")
    site.client.forget(context, text=MAIL, now=is_erased)
    site.restart()

    call["function"]["arguments"] = json.dumps({"a": MAIL})
    request["messages"] += [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Found."},
    ]
    for text in ("Thanks.", "Bye."):
        reply = json.load(site.send(request, **headers))["choices"][0]["message"]
        assert (MAIL.encode() in provider.seen[-1].raw) == ("Ctxvc_Budget" not in headers)
        request["messages"] += [{"role": "assistant", "content": reply["content"]}, user(text)]
        del request["tools"][:]
    assert site.names() == [context]
    assert not site.daemon.holds(MAIL)
    assert not site.client.why(context)["exact"]


MANAGED = {"Ctxvc_Context": "c", "Ctxvc_Budget": "2000"}


def test_a_cut_holds_although_the_rest_of_the_request_has_changed(site, provider):
    def send(minute, tools, history, **headers):
        system = {"role": "system", "content": f"At 10:{minute}. Customer: {MAIL}. Be brief."}
        request = {"model": "m", "messages": [system, *history], "tools": tools}
        return json.load(site.send(request, **MANAGED, **headers))["choices"][0]["message"]

    tools = [
        {"type": "function", "function": {"name": it, "description": f"Writes to {to}."}}
        for it, to in (("a", MAIL), ("b", "us"))
    ]
    provider.script.extend([lambda it: it.reply("Yes.")] * 9)
    send(0, [], [user("Hi")])
    site.client.branch("c", name="other")
    history = [user(f"I am {MAIL}.")]
    history += [send(1, tools, history), user("Next.")]
    history += [send(2, [], history[2:]), user("More.")]
    site.client.forget("c", text=MAIL, now=True)
    provider.seen.clear()
    send(3, tools[::-1], history)
    send(14, tools, history[:1], Ctxvc_Branch="other")
    assert not any(MAIL.encode() in each.raw for each in provider.seen)
    assert all(b"Writes to us." in each.raw for each in provider.seen)
    assert not site.daemon.holds(MAIL)


@pytest.mark.parametrize("target", [{"text": MAIL}, {"all": True}])
def test_a_new_question_is_not_taken_for_a_forgotten_one(site, provider, target):
    system = {"role": "system", "content": "Be brief."}
    site.chat([system, user(f"My address is {MAIL}")], **MANAGED)
    site.client.forget("c", now=True, **target)
    site.chat([system, user("My address is wrong")], **MANAGED)
    assert b"Be brief." in provider.seen[-1].raw
    assert b"is wrong" in provider.seen[-1].raw


def test_a_reply_to_what_is_forgotten_meanwhile_is_asked_for_again(site, provider):
    async def after_a_forget(answer):
        site.client.forget("c", text=MAIL, now=True)
        await answer.reply()

    provider.script.append(after_a_forget)
    create = site.openai(Context="c", Budget=2000).chat.completions.create
    reply = create(model="m", messages=[user(f"I am {MAIL}.")]).choices[0].message
    assert reply.content == "You said: I am [forgotten]."
    assert not site.daemon.holds(MAIL)


def test_a_named_conversation_is_found_after_an_erasure(site):
    history = [user(f"I am {MAIL}.")]
    history += [site.chat(history, Ctxvc_Context="a/b/c")[0], user("Next.")]
    site.client.forget("a/b/c", text=MAIL, now=True)
    assert site.chat(history)[1] == "a/b/c"


def test_a_header_links_a_new_context_so_that_its_first_call_is_masked(site, provider):
    site.client.set_policy("kb", "render: {mask: [email]}")
    create = site.openai(Budget=2000, Inherit="kb").chat.completions.create
    for _ in range(2):
        create(
            model="m",
            messages=[user(MAIL)],
            extra_headers={"Ctxvc-Context": "UTF-8''" + quote("客户/José")},
        )
    assert not any(MAIL.encode() in each.raw for each in provider.seen)
    assert len(site.client.log("客户/José")["commits"]) == 5


def test_a_block_that_we_do_not_know_tells_two_messages_apart(site, provider):
    for name in "AB":
        block = {"type": "search_result", "source": name, "title": "t", "content": []}
        request = {"model": "m", "messages": [user([block, {"type": "text", "text": "Sum up."}])]}
        site.send(request, path="/v1/messages", **MANAGED).read()
        assert f'"source":"{name}"'.encode() in provider.seen[-1].raw


def test_an_image_is_stored_once_and_stays_forgotten(site, provider):
    file = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(file, "png")
    url = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    history = [
        user([{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "See."}])
    ]
    history += [site.chat(history, Ctxvc_Context="c")[0], user("And?")]
    history += [site.chat(history, Ctxvc_Context="c")[0], user("So?")]
    assert site.client.why("c")["request"] == provider.seen[-1].body
    [image] = site.client.attachments("c")["attachments"]
    site.client.forget("c", attachment=image["id"], now=True)
    site.chat(history, Ctxvc_Context="c", Ctxvc_Budget="2000")
    assert b"base64" not in provider.seen[-1].raw
    assert site.client.attachments("c")["attachments"] == []


def test_a_managed_call_is_masked_and_within_its_budget_or_is_not_made(site, provider):
    site.client.set_policy("c", "render: {mask: [email]}")
    site.client.set("notes/1", "parcel", "The parcel left by pigeon.")
    history = [
        it
        for i in range(99)
        for it in (user(f"Line {i}. " * 9), {"role": "assistant", "content": "Yes."})
    ]
    history.append(user(f"Mail {MAIL}: how did the parcel leave?"))
    site.chat(history, Ctxvc_Context="c", Ctxvc_Budget="600", Ctxvc_Recall_From="notes")
    sent = provider.seen.pop().raw
    assert MAIL.encode() not in sent
    assert b"pigeon" in sent
    assert site.client.why("c")["prompt"]["tokens"] <= 600
    assert len(site.messages("c")) == len(history) + 1

    request = {"model": "m", "messages": history}
    managed = {"Ctxvc_Context": "c", "Ctxvc_Budget": "600"}
    for response in (
        site.send(request, Ctxvc_Context="c", Ctxvc_Budget="5"),
        site.send(request, Ctxvc_Context="c", Ctxvc_Budgt="600"),
        site.send(request, Ctxvc_Context="c", Ctxvc_Budget="6k"),
        site.send(request, Ctxvc_Budget="600"),
        site.send(request, path="/v1/messages/count_tokens", **managed),
        site.send({"input": MAIL, "previous_response_id": "resp_0"}, path="/responses", **managed),
    ):
        assert response.status == 400, response.read()
    assert provider.seen == []


def test_a_response_can_go_on_from_an_earlier_one(site, provider):
    api = site.openai().responses
    first = api.create(model="m", input="one", instructions="Only once.")
    api.create(model="m", input="two", previous_response_id=first.id)
    site.restart()
    site.openai().responses.create(model="m", input="TWO", previous_response_id=first.id)
    [context] = site.names()
    assert [
        it["content"] for it in site.messages(context) if it.get("role") in ("user", "system")
    ] == ["one", "TWO"]
    assert len(site.branches(context)) == 2
    assert site.client.why(context)["request"] == provider.seen[-1].body


@pytest.mark.parametrize("headers", [{}, {"Context": "c"}])
def test_errors_pass_on_and_a_retry_doubles_nothing(site, provider, headers):
    error = {"error": {"message": f"Slow down, {KEY}."}}
    provider.script.extend([lambda it: it.send(429, error, "retry-after-ms: 1\r\n")] * 4)
    create = site.openai(**headers).chat.completions.create
    with pytest.raises(openai.RateLimitError, match=r"Slow down, \[key\]"):
        create(model="m", messages=[user("Hi")])
    create(model="m", messages=[user("Hi")])
    [context] = site.names()
    assert texts(site.messages(context)) == ["Hi", "You said: Hi"]
    statuses = [site.client.why(context, rev=it)["call"]["status"] for it in site.calls(context)]
    assert statuses == [429] * 4 + [200]
    assert not site.daemon.holds(KEY)


@pytest.mark.parametrize("path", REQUESTS)
@pytest.mark.parametrize("fault", ["breaks off", "stalls", "is cancelled", "ends early"])
def test_a_stream_that_fails_is_recorded_and_adds_no_message(site, provider, path, fault):
    async def half(answer):
        events = answer.made()[1]
        await answer.start_stream()
        await answer.send_parts(
            events[: -2 if path == "/responses" else -3] + [""] * (fault == "ends early")
        )
        if fault == "breaks off":
            answer.writer.transport.abort()

    provider.script.append(half)
    request = REQUESTS[path] | {"model": "m", "stream": True}
    url = site.url.replace("main", "hasty") if fault == "stalls" else site.url
    response = site.send(request, path=path, url=url, Ctxvc_Context="c")
    if fault == "is cancelled":
        while b"d: Hi" not in response.readline():
            pass
        response.close()
        response.connection.close()
    elif fault == "ends early":
        response.read()
    else:
        with pytest.raises(http.client.IncompleteRead):
            response.read()
    eventually(lambda: site.calls("c"))
    call = site.client.why("c")["call"]
    assert "You said: Hi" in json.dumps(call["partial"])
    assert call["error"]["message"]
    assert texts(site.messages("c")) == ["Hi"]


@pytest.mark.parametrize("path", REQUESTS)
def test_a_stream_cut_anywhere_gives_the_reply_of_a_whole_answer(site, provider, path):
    made = []

    async def in_pieces(answer):
        made[:] = answer.made('A "reply"\nwith é and 😀.')
        text = "".join(made[1]).replace("\n", "\r\n")
        await answer.start_stream()
        for start in range(0, len(text), 23):
            await answer.send_parts([text[start : start + 23]])
            await asyncio.sleep(0)
        await answer.send_parts([""])

    provider.script.extend([in_pieces, lambda it: it.send(200, made[0])])
    request = REQUESTS[path] | {"model": "m", "tools": [{"name": "look", "input_schema": {}}]}
    passed = site.send(request | {"stream": True}, path=path, Ctxvc_Context="streamed").read()
    assert passed.decode() == "".join(made[1]).replace("\n", "\r\n")
    site.send(request, path=path, Ctxvc_Context="whole").read()
    whole = [{k: v for k, v in it.items() if v or k == "summary"} for it in site.messages("whole")]
    assert site.messages("streamed") == whole


@pytest.mark.parametrize("path", REQUESTS)
def test_the_end_is_not_passed_on_unless_the_reply_is_stored(site, provider, path):
    async def after_a_drop(answer):
        site.client.drop("c")
        await answer.reply()

    provider.script.extend([after_a_drop] * 2)
    request = REQUESTS[path] | {"model": "m"}
    assert b"could not be stored" in site.send(request, path=path, Ctxvc_Context="c").read()
    with pytest.raises(http.client.IncompleteRead) as raised:
        site.send(request | {"stream": True}, path=path, Ctxvc_Context="c").read()
    passed = raised.value.partial.decode()
    assert "could not be stored" in passed
    assert not any(it in passed for it in ('"stop"', "[DONE]", "end_turn", "response.completed"))
    assert site.names() == []


def test_calls_that_overlap_keep_each_reply_with_its_request(site, provider):
    async def after_another(answer):
        await asyncio.to_thread(site.chat, [user("title?")], Ctxvc_Context="c")
        await answer.reply()

    provider.script.append(after_another)
    reply, _ = site.chat([user("work")], Ctxvc_Context="c")
    assert texts(site.messages("c")) == ["title?", "You said: title?"]
    site.chat([user("work"), reply, user("more")], Ctxvc_Context="c")
    assert len(site.client.search("work", history=True)["hits"]) == 2


def test_a_caller_may_keep_its_own_key_and_none_is_stored(site, provider):
    own = "sk-callers-own-0123456789"
    server = {"type": "url", "name": "m", "url": "https://mcp.invalid", "authorization_token": own}
    provider.script.append(lambda it: it.send(401, {"error": {"message": f"Bad key {own}"}}))
    request = REQUESTS["/v1/messages"] | {"mcp_servers": [server]}
    site.send(
        request, path="/v1/messages", Authorization="", x_api_key=own, Ctxvc_Token=site.token
    ).read()
    [seen] = provider.seen
    assert (seen.headers["x-api-key"], seen.body) == (own, request)
    assert KEY not in str(seen.headers)
    assert not site.daemon.holds(own)
    assert own not in (site.daemon.data.parent / "log").read_text()


def test_a_token_reaches_only_its_scope_and_the_models(site, provider):
    def status(grant, path="/chat/completions", method="POST", **headers):
        token = "Bearer " + site.client.create_token(**grant)["token"]
        body = REQUESTS["/chat/completions"] | {"model": "m"} if method == "POST" else None
        return site.send(body, path, method, Authorization=token, **headers).status

    assert status({"no_proxy": True}) == status({"no_proxy": True}, "/models", "GET") == 403
    assert status({"read_only": True}) == status({"no_main": True}, Ctxvc_Context="c") == 403
    assert status({"prefix": "a"}, Ctxvc_Context="b/1") == 403
    assert (
        status({"prefix": "a"}, Ctxvc_Context="a/1", Ctxvc_Budget="99", Ctxvc_Recall_From="b")
        == 403
    )
    for path in ("/files", "/models/../files", "/models/%2e%2e%2ffiles", "/responses/resp_1"):
        assert status({}, path, "GET") == status({}, path) == 404
    assert (provider.seen, site.names()) == ([], [])
    assert status({}, "/models", "GET") == status({}, "/v1/messages/count_tokens") == 200
    assert site.names() == []


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"base_url": "nobody"}, "there is no provider 'nobody'"),
        ({"base_url": "keyless"}, "'keyless' has no key"),
        ({"api_key": "sk-not-a-token"}, "the token is unknown"),
    ],
)
def test_each_sdk_shows_our_errors(site, change, said):
    change = change | {"base_url": site.url.replace("main", change.get("base_url", "main"))}
    with pytest.raises(openai.APIStatusError) as raised:
        site.openai().with_options(max_retries=0, **change).responses.create(model="m", input="Hi")
    assert said in raised.value.body["message"]
    sdk = site.anthropic().with_options(max_retries=0, **change)
    with pytest.raises(anthropic.APIStatusError) as raised:
        sdk.messages.create(model="m", **REQUESTS["/v1/messages"])
    assert raised.value.body["type"] == "error"
    assert said in raised.value.body["error"]["message"]


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b'{"messages": 1}', b'{"messages": [1]}', b"\xff"]
)
def test_a_bad_body_is_refused_and_stores_nothing(site, provider, body):
    response = site.send(body, path="/v1/messages")
    assert (response.status, json.load(response)["error"]["type"]) == (400, "invalid_request_error")
    assert (provider.seen, site.names()) == ([], [])


def test_a_thousand_streams_that_nobody_reads_take_bounded_memory(site, provider):
    count, sent, padding = 1000, [], ": " + "x" * 65536 + "\n\n"
    may_end = threading.Event()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    async def flood(answer):
        await answer.start_stream()
        while answer.number % 10 == 0 and not may_end.is_set():
            await answer.send_parts([padding])
            sent.append(len(padding))
        while not may_end.is_set():
            await asyncio.sleep(0.2)
        await answer.send_parts([*answer.made()[1], ""])

    provider.script.extend([flood] * count)
    before = site.daemon.peak_megabytes()
    request = REQUESTS["/chat/completions"] | {"model": "m", "stream": True}
    responses = [site.send(request, Ctxvc_Context=f"c/{i}") for i in range(count)]
    while (so_far := len(sent)) and (time.sleep(0.3) or len(sent) > so_far):
        pass
    assert site.chat([user("Meanwhile")])[0]["content"] == "You said: Meanwhile"
    may_end.set()
    assert all(each.read().endswith(b"[DONE]\n\n") for each in responses)
    assert sum(sent) > 100e6
    assert site.daemon.peak_megabytes() - before < 150
    assert len(site.messages(f"c/{count - 1}")) == 2


def test_two_daemons_on_postgres_share_a_conversation(provider):
    with (
        tempfile.TemporaryDirectory() as folder,
        postgres_url(Path(folder)) as url,
        serving(provider.url, f"postgres: '{url}'") as one,
        serving(provider.url, f"postgres: '{url}'") as other,
    ):
        history = []
        for turn in range(6):
            history.append(user(f"Turn {turn}, from {MAIL}" if turn == 0 else f"Turn {turn}"))
            reply, context = (one, other)[turn % 2].chat(history)
            history.append(reply)
            if turn == 2:
                one.client.forget(context, text=MAIL, now=True)
        assert (other.names(), other.branches(context)) == ([context], ["main"])
        assert len(other.messages(context)) == 12
        assert not other.daemon.holds(MAIL)
