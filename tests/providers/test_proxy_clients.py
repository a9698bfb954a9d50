"""Real SDKs and frameworks, each through the proxy with only its base URL and key changed."""

import asyncio
import json
import subprocess
from functools import partial

import agents
import anthropic
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from conftest import NODE_FOLDER
from provider_server import KEY

QUESTIONS = ["Where is my parcel?", "And the other one?"]
SCHEMA = {"type": "object", "properties": {"what": {"type": "string"}}}


def look(what: str) -> str:
    """Looks something up."""
    return "Found."


def named(headers):
    return {f"Ctxvc-{key}": str(value) for key, value in headers.items()}


def openai_chat(site, headers, streams):
    api, history = site.openai(**headers).chat.completions, []
    tools = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
    for question in QUESTIONS:
        history.append({"role": "user", "content": question})
        for _ in range(2):
            if streams:
                with api.stream(model="m", messages=history, tools=tools) as stream:
                    message = stream.get_final_completion().choices[0].message
            else:
                message = api.create(model="m", messages=history, tools=tools).choices[0].message
            history.append(message)
            for call in message.tool_calls or []:
                history.append({"role": "tool", "tool_call_id": call.id, "content": "Found."})


def openai_responses(site, headers, streams):
    api, chain = site.openai(**headers).responses, {}
    tools = [{"type": "function", "name": "look", "parameters": SCHEMA}]
    for new in QUESTIONS:
        for _ in range(2):
            request = {"model": "m", "instructions": "Be brief.", "input": new, "tools": tools}
            if streams:
                with api.stream(**request, **chain) as stream:
                    response = stream.get_final_response()
            else:
                response = api.create(**request, **chain)
            chain = {"previous_response_id": response.id}
            call_id = getattr(response.output[-1], "call_id", None)
            new = [{"type": "function_call_output", "call_id": call_id, "output": "Found."}]


def anthropic_messages(site, headers, streams):
    api, history = site.anthropic(**headers).messages, []
    request = {"model": "m", "max_tokens": 99, "system": "Be brief.", "messages": history}
    request["tools"] = [{"name": "look", "input_schema": SCHEMA}]
    for question in QUESTIONS:
        history.append({"role": "user", "content": question})
        for _ in range(2):
            if streams:
                with api.stream(**request) as stream:
                    content = stream.get_final_message().content
            else:
                content = api.create(**request).content
            history.append({"role": "assistant", "content": content})
            if content[-1].type == "tool_use":
                result = {"type": "tool_result", "tool_use_id": content[-1].id, "content": "Found."}
                history.append({"role": "user", "content": [result]})


def langchain(kind, site, headers, streams):
    model = kind(
        base_url=site.url, api_key=site.token, default_headers=named(headers), streaming=streams
    )
    agent, history = create_agent(model, [look], system_prompt="Be brief."), []
    for question in QUESTIONS:
        history = agent.invoke({"messages": [*history, ("user", question)]})["messages"]


def agents_sdk(kind, site, headers, streams):
    async def run():
        model = kind("gpt-6.1-sol", site.async_openai(**headers))
        agent = agents.Agent(
            "a", instructions="Be brief.", model=model, tools=[agents.function_tool(look)]
        )
        history = []
        for question in QUESTIONS:
            history.append({"role": "user", "content": question})
            if streams:
                result = agents.Runner.run_streamed(agent, history)
                async for _ in result.stream_events():
                    pass
            else:
                result = await agents.Runner.run(agent, history)
            history = result.to_input_list()

    asyncio.run(run())


def pydantic(kind, site, headers, streams):
    async def drain(_, events):
        async for _ in events:
            pass

    async def run():
        if kind is AnthropicModel:
            sdk = anthropic.AsyncAnthropic(
                base_url=site.url, api_key=site.token, default_headers=named(headers)
            )
            model = kind(
                "claude-opus-5-5",
                provider=AnthropicProvider(anthropic_client=sdk),
                settings={"max_tokens": 99},
            )
        else:
            model = kind("m", provider=OpenAIProvider(openai_client=site.async_openai(**headers)))
        agent, history = pydantic_ai.Agent(model, instructions="Be brief.", tools=[look]), []
        for question in QUESTIONS:
            handler = drain if streams else None
            result = await agent.run(
                question, message_history=history, event_stream_handler=handler
            )
            history = result.all_messages()

    asyncio.run(run())


def node(client, site, headers, streams):
    job = {"client": client, "streams": streams, "questions": QUESTIONS, "headers": named(headers)}
    job |= {"baseURL": site.url, "apiKey": site.token}
    command = ["node", "proxy_clients.js", json.dumps(job)]
    subprocess.run(command, cwd=NODE_FOLDER, check=True)


CLIENTS = {
    "openai/chat": openai_chat,
    "openai/responses": openai_responses,
    "anthropic": anthropic_messages,
    "langchain/chat": partial(langchain, partial(ChatOpenAI, model="gpt-6.1-sol")),
    "langchain/responses": partial(
        langchain, partial(ChatOpenAI, model="gpt-6.1-sol", use_responses_api=True)
    ),
    "langchain/anthropic": partial(
        langchain, partial(ChatAnthropic, model="claude-opus-5-5", max_tokens=99)
    ),
    "agents/chat": partial(agents_sdk, agents.OpenAIChatCompletionsModel),
    "agents/responses": partial(agents_sdk, agents.OpenAIResponsesModel),
    "pydantic/chat": partial(pydantic, OpenAIChatModel),
    "pydantic/responses": partial(pydantic, OpenAIResponsesModel),
    "pydantic/anthropic": partial(pydantic, AnthropicModel),
    **{
        f"node/{name}": partial(node, name)
        for name in ("openai", "anthropic", "ai/chat", "ai/responses", "ai/anthropic")
    },
}


@pytest.mark.parametrize("mode", ["record", "record streamed", "manage streamed"])
@pytest.mark.parametrize("name", CLIENTS)
def test_an_agents_calls_are_one_conversation_and_can_be_made_again(site, provider, name, mode):
    is_managed = "manage" in mode
    if is_managed:
        site.client.set("c", "carrier", "Pigeon Post")
    CLIENTS[name](site, {"Context": "c", "Budget": 4000} if is_managed else {}, "streamed" in mode)

    [context] = site.names()
    assert site.branches(context) == ["main"]
    stored = json.dumps(site.messages(context))
    for question in QUESTIONS:
        assert stored.count(f'"{question}"') == 1
    assert stored.count('"You said: a result"') == stored.count('Found."') == 2
    calls = site.calls(context)
    assert len(calls) == len(provider.seen) == 4
    for commit, seen in zip(calls, provider.seen, strict=True):
        why = site.client.why(context, rev=commit)
        assert why["exact"], why["note"]
        assert why["request"] == seen.body
        assert 7 in why["call"]["usage"].values()
        assert (b"Pigeon Post" in seen.raw) == is_managed
        assert KEY in str(seen.headers)
        assert "ctxvc" not in str(seen.headers).lower()
    assert provider.connections == 1
    replayed = site.client.replay(context, rev=calls[1])
    assert replayed["then"]["text"] == replayed["now"]["text"] == "You said: a result"
