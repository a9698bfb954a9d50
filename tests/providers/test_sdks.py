import copy

import pytest

from samples import prompts
from sdk_types import HISTORY, Mistyped, check_types, request_of
from stand_in import PROVIDERS, Anthropic, Refused

BUDGETS = (300, 700, 1500, 2500, 4000, 8000, 200_000)
each_provider = pytest.mark.parametrize("provider", PROVIDERS, ids=lambda it: it.format)


@each_provider
def test_every_prompt_has_the_sdks_types_and_meets_the_rules(client, contexts, provider):
    for context in contexts:
        for prompt in prompts(client, context, provider.format, BUDGETS):
            request = request_of(prompt)
            try:
                # That file has a placeholder for most values, which go back as they came.
                if provider.format != "responses" or "codex-sanitised" not in context:
                    check_types(provider.format, request)
                provider.check(request)
            except (Mistyped, Refused) as error:
                pytest.fail(f"{context} in {prompt['spent']['budget']}: {error}")


def test_the_ai_sdk_sends_every_prompt(client, contexts, ai_sdk):
    for context in contexts:
        for prompt in prompts(client, context, "ai-sdk", BUDGETS[::3]):
            assert not ai_sdk(prompt["messages"]), context


@each_provider
def test_the_judges_refuse_a_spoiled_prompt(client, contexts, provider):
    request = request_of(client.render("all/langchain", format=provider.format))
    unknown = copy.deepcopy(request)
    unknown[HISTORY[provider.format]][0]["mood"] = "calm"
    with pytest.raises(Mistyped):
        check_types(provider.format, unknown)
    request[HISTORY[provider.format]][-1:] = [request[HISTORY[provider.format]][0]]
    with pytest.raises(Refused, match="call"):
        provider.check(request)


def test_the_ai_sdk_refuses_a_call_with_no_result(client, contexts, ai_sdk):
    messages = client.render("all/langchain", format="ai-sdk")["messages"]
    assert "missing" in ai_sdk(messages[:-1])


@pytest.mark.parametrize("news", [{}, {"mood": {"value": "calm"}}])
def test_the_ai_sdk_runs_a_call_that_has_just_been_approved(client, ai_sdk, news):
    context = f"approval/{len(news)}"
    step = [
        {"type": "tool-call", "toolCallId": "c1", "toolName": "refund", "input": {}},
        {"type": "tool-approval-request", "approvalId": "a1", "toolCallId": "c1"},
    ]
    answer = {"type": "tool-approval-response", "approvalId": "a1", "approved": True}
    client.commit(context, append=[{"role": "user", "content": "Refund it."}])
    client.commit(context, append=[{"role": "assistant", "content": step}])
    client.commit(context, append=[{"role": "tool", "content": [answer]}], set=news)
    assert ai_sdk(client.render(context, format="ai-sdk")["messages"]) == "refunded;refunded;"


def test_the_stand_in_sees_a_change_before_signed_thinking():
    provider = Anthropic()
    request = {"system": "One", "messages": [{"role": "user", "content": "Go"}]}
    request["messages"] += provider.reply(request, "Yes", ["a"]) + provider.results([("a", "b")])
    provider.check(request)
    with pytest.raises(Refused, match="has changed"):
        provider.check(request | {"system": "Two"})
