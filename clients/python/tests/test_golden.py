"""The layout that both languages share. clients/golden/README.md describes the files."""

import json
import operator
import os
from pathlib import Path
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from ctxvc.langgraph import CtxvcSaver

GOLDEN = Path(os.environ.get("GOLDEN_FOLDER", Path(__file__).parents[2] / "golden"))
THREAD = {"configurable": {"thread_id": "t"}}
PROFILE = {"name": "Zoë", "$": [1, 2.5, None, True], "nested": {"a": []}}


class State(MessagesState):
    profile: dict
    notes: Annotated[list, operator.add]


def build(client):
    def plan(_):
        call = {"name": "look_up", "args": {"order": 7}, "id": "call"}
        result = ToolMessage("found", tool_call_id="call", id="3")
        return {
            "messages": [AIMessage("", tool_calls=[call], id="2"), result],
            "notes": ["planned"],
        }

    def approve(_):
        return {"messages": [AIMessage(interrupt({"refund": 5}), id="4")], "notes": ["approved"]}

    graph = StateGraph(State).add_sequence([plan, approve]).add_edge(START, "plan")
    return graph.compile(CtxvcSaver(client))


def test_a_run_stores_the_golden_state(daemon, client):
    build(client).invoke(
        {"messages": [HumanMessage("Refund?", id="1")], "profile": PROFILE}, THREAD
    )
    found = client.get_checkpoint("langgraph/t")
    state = {
        "messages": [found["bodies"][str(number)] for number in found["messages"]],
        "values": {
            name: found["values"][name] for name in ("notes", "profile", "branch:to:approve")
        },
        "interrupts": [each["value"] for each in client.review("langgraph/t")["interrupts"]],
    }
    if os.environ.get("WRITE_GOLDEN"):
        (GOLDEN / "state.json").write_text(json.dumps(state, indent=2, ensure_ascii=False) + "\n")
        (GOLDEN / "python.bundle").unlink(missing_ok=True)
        daemon.run("bundle", "langgraph/t", str(GOLDEN / "python.bundle"))
    assert state == json.loads((GOLDEN / "state.json").read_text())


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_a_thread_of_either_language_goes_on(daemon, client, language):
    daemon.run("unbundle", str(GOLDEN / f"{language}.bundle"))
    graph = build(client)
    assert [each.next for each in graph.get_state_history(THREAD)] == [
        ("approve",),
        ("plan",),
        (START,),
    ]
    assert [each["value"] for each in client.review("langgraph/t")["interrupts"]] == [{"refund": 5}]
    values = graph.invoke(Command(resume="yes"), THREAD)
    assert [each.content for each in values["messages"]] == ["Refund?", "", "found", "yes"]
    assert values["messages"][1].tool_calls[0]["args"] == {"order": 7}
    assert (values["profile"], values["notes"]) == (PROFILE, ["planned", "approved"])
    assert len(client.diff("langgraph/t", "main~1")["messages"]["added"]) == 1
