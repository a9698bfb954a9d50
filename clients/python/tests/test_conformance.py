"""LangGraph's own suite for savers, with its optional capabilities."""

import asyncio

from langgraph.checkpoint.conformance import checkpointer_test, validate

from ctxvc.langgraph import CtxvcSaver


def test_every_capability_passes(client):
    @checkpointer_test(name="ctxvc")
    async def saver():
        yield CtxvcSaver(client)

    results = asyncio.run(validate(saver)).results
    assert {name: each.failures for name, each in results.items() if each.failures} == {}
    assert {"copy_thread", "prune", "delete_for_runs"} < results.keys()
    assert all(each.detected and each.tests_passed > 0 for each in results.values())
