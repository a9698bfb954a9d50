"""Runs each Python block of the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

# `check` runs a copy of this file, in a folder that it enters from the package's.
PACKAGE = Path(__file__).parents[1]
if not (PACKAGE / "check").exists():
    PACKAGE = Path(os.environ["OLDPWD"])
ROOT = PACKAGE.parents[1]

BLOCKS = [
    pytest.param(block, id=f"{page.stem}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, block in enumerate(re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text()))
]

# Each gives a block, which comes on standard input, what the reader is taken to have.
PLAIN = "import sys; exec(sys.stdin.read())"
WITH_BUILDER = """
import sys
from langgraph.graph import MessagesState, StateGraph
builder = StateGraph(MessagesState).add_node("reply", lambda _: {}).set_entry_point("reply")
exec(sys.stdin.read())
graph.invoke({"messages": ["Hello."]}, {"configurable": {"thread_id": "t"}})
"""
WITH_AGENT = """
import ast, asyncio, sys
from agents import Agent, Runner
from test_agents import StandIn, look_up
agent = Agent(name="Support", model=StandIn(), tools=[look_up])
asyncio.run(eval(compile(sys.stdin.read(), "block", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)))
"""
WITH_OLD_SAVER = """
import sys, tempfile
from ctxvc.langgraph import CtxvcSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import MessagesState, StateGraph
builder = StateGraph(MessagesState).add_node("reply", lambda _: {}).set_entry_point("reply")
with tempfile.TemporaryDirectory() as folder:
    path = f"{folder}/old.db"
    with SqliteSaver.from_conn_string(path) as saver:
        builder.compile(saver).invoke({"messages": ["Hi."]}, {"configurable": {"thread_id": "t"}})
    exec(sys.stdin.read())
"""
WITH_MODEL = """
import sys
from ctxvc.langgraph import CtxvcSaver
from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
model, tools = FakeListChatModel(responses=["Hello."]), []
exec(sys.stdin.read())
agent.invoke({"messages": ["Hi."]}, {"configurable": {"thread_id": "t"}})
"""
# A block gets the first setting whose word it holds.
SETTINGS = {
    "Runner": WITH_AGENT,
    "builder": WITH_BUILDER,
    "copy_from": WITH_OLD_SAVER,
    "create_agent": WITH_MODEL,
}


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_runs_and_writes_to_the_store(block, daemon, client):
    setting = next((code for word, code in SETTINGS.items() if word in block), PLAIN)
    command = [sys.executable, "-c", setting]
    environment = {**os.environ, "CTXVC_ADDRESS": daemon.address}
    folder = Path(__file__).parent
    subprocess.run(command, input=block, text=True, cwd=folder, env=environment, check=True)
    assert client.ls()["contexts"]
