"""The two ways to give a framework's model our prompt without the proxy."""

import asyncio

import agents
import pytest
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph
from test_agents import StandIn, look_up

from ctxvc import InvalidError
from ctxvc.agents import CtxvcSession
from ctxvc.langchain import CtxvcMiddleware
from ctxvc.langgraph import CtxvcSaver

THREAD = {"configurable": {"thread_id": "t"}}


class Model(GenericFakeChatModel):
    saw: list

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, messages, *args, **kwargs):
        self.saw.append(messages)
        return super()._generate(messages, *args, **kwargs)


def track(order: int) -> str:
    """Tracks an order."""
    return f"Order {order} is in Lyon."


def agent_on(saver, is_subgraph=False):
    def replies():
        for number in range(100):
            call = {"name": "track", "args": {"order": number}, "id": f"call-{number}"}
            yield from (AIMessage("", tool_calls=[call]), AIMessage("In Lyon. " * 40))

    model = Model(messages=replies(), saw=[])
    options = {"system_prompt": "Be brief.", "middleware": [CtxvcMiddleware(saver, budget=600)]}
    if not is_subgraph:
        return model, create_agent(model, [track], checkpointer=saver, **options)
    outer = StateGraph(MessagesState).add_node("agent", create_agent(model, [track], **options))
    return model, outer.add_edge(START, "agent").compile(saver)


@pytest.mark.parametrize("way", ["blocking", "async", "subgraph"])
def test_a_langchain_agent_gets_the_facts_within_the_budget(client, way):
    model, agent = agent_on(CtxvcSaver(client), way == "subgraph")
    client.set("langgraph/t", "customer.tier", "gold")
    for turn in range(8):
        arguments = {"messages": [("user", f"Where is order {turn}?")]}, THREAD
        asyncio.run(agent.ainvoke(*arguments)) if way == "async" else agent.invoke(*arguments)

    sent = model.saw[-1]
    assert len(agent.get_state(THREAD).values["messages"]) == 32 > len(sent)
    assert [each.type for each in sent].count("system") == 1
    assert sent[0].content.startswith("Be brief.")
    assert "gold" in str(sent)
    assert sent[-1].content == "Order 7 is in Lyon."
    reply = next(it for it in client.log("langgraph/t")["commits"] if "model: " in it["summary"])
    why = client.why("langgraph/t", rev=reply["commit"])
    assert not why.get("note")
    shown = [
        each["content"] or "" for each in why["prompt"]["messages"] if each["role"] != "system"
    ]
    assert shown == [each.content for each in sent[1:]]


def test_a_run_that_saves_only_at_its_end_is_told_so(client):
    _, agent = agent_on(CtxvcSaver(client))
    with pytest.raises(InvalidError, match="durability"):
        agent.invoke({"messages": [("user", "Hello.")]}, THREAD, durability="exit")


def test_a_channel_reaches_the_model_only_if_the_policy_has_a_field_for_it(client):
    class State(AgentState):
        api_key: str
        tier: str

    saver, model = CtxvcSaver(client), Model(messages=iter(["Hi."]), saw=[])
    agent = create_agent(
        model, state_schema=State, checkpointer=saver, middleware=[CtxvcMiddleware(saver)]
    )
    client.set_policy("langgraph/t", "fields: {session: {tier: {}}}")
    question = [("user", "Which api key and tier?")]
    agent.invoke({"messages": question, "api_key": "sk-secret", "tier": "gold"}, THREAD)
    assert "gold" in str(model.saw)
    assert "api_key" not in str(model.saw)
    client.append("langgraph/other", "user", "What is the api key?")
    assert "sk-secret" not in str(client.render("langgraph/other", recall_from="langgraph"))


def test_an_earlier_middlewares_edit_is_not_undone(client):
    @wrap_model_call
    def redact(request, handler):
        return handler(request.override(messages=[HumanMessage("card XXXX")]))

    saver, model = CtxvcSaver(client), Model(messages=iter(["Hi."]), saw=[])
    agent = create_agent(model, checkpointer=saver, middleware=[redact, CtxvcMiddleware(saver)])
    with pytest.raises(InvalidError, match="put CtxvcMiddleware before it"):
        agent.invoke({"messages": [("user", "card 4111")]}, THREAD)
    assert model.saw == []


def test_an_agents_sdk_run_gets_the_facts_within_the_budget(client):
    model, session = StandIn(), CtxvcSession("chat", client)
    agent = agents.Agent(name="Support", instructions="Be brief.", model=model, tools=[look_up])
    config = agents.RunConfig(call_model_input_filter=session.input_filter(budget=500))
    client.set(session.context, "tier", "gold")
    for turn in range(8):
        question = f"Where is order {turn}? " * 10
        asyncio.run(agents.Runner.run(agent, question, session=session, run_config=config))

    assert len(asyncio.run(session.get_items())) == 32 > len(model.saw)
    assert "gold" in str(model.saw)
    assert model.saw[-1]["output"] == "Order 7 goes to ada@example.com"
    why = client.why(session.context)
    assert (why.get("note", ""), why["prompt"]["input"]) == ("", model.saw)
