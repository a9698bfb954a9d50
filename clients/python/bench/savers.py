"""The checkpointer beside LangGraph's own, in time and on disk."""

import functools
import itertools
import json
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypedDict

from daemon import Daemon
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from postgres import postgres_url

from ctxvc import Client
from ctxvc.langgraph import CtxvcSaver

TIMED_TURNS_MAX = 25


def add_all(messages, writes):
    return functools.reduce(add_messages, writes, messages)


class DeltaState(TypedDict):
    messages: Annotated[list, DeltaChannel(add_all)]


@contextmanager
def ours(folder, *flags):
    with Daemon(folder, *flags) as daemon:
        client = Client(daemon.address)
        yield CtxvcSaver(client), lambda: client.gc()["bytes_after"]


@contextmanager
def ours_on_postgres(folder):
    with postgres_url(folder) as url, ours(folder, "--postgres", url) as both:
        yield both


@contextmanager
def postgres(folder):
    with postgres_url(folder) as url, PostgresSaver.from_conn_string(url) as saver:
        saver.setup()

        def disk_bytes():
            saver.conn.execute("VACUUM FULL")
            return int(
                saver.conn.execute(
                    "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
                ).fetchone()["sum"]
            )

        yield saver, disk_bytes


@contextmanager
def sqlite(folder):
    with SqliteSaver.from_conn_string(str(folder / "threads.db")) as saver:

        def disk_bytes():
            saver.conn.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
            return (folder / "threads.db").stat().st_size

        yield saver, disk_bytes


# How to open each, its graph's state, its durability, and whether its agent is a subgraph.
SETTINGS = {
    "ctxvc": (ours, MessagesState, "sync", False),
    "ctxvc, exit": (ours, MessagesState, "exit", False),
    "ctxvc, a subgraph": (ours, MessagesState, "sync", True),
    "ctxvc on PostgreSQL": (ours_on_postgres, MessagesState, "sync", False),
    "PostgreSQL": (postgres, MessagesState, "sync", False),
    "PostgreSQL, delta and exit": (postgres, DeltaState, "exit", False),
    "SQLite": (sqlite, MessagesState, "sync", False),
}


class Stopwatch:
    """Adds up the time in a saver's methods. They take turns, so none counts another's time."""

    def __init__(self, saver):
        self.seconds = 0
        self._lock = threading.Lock()
        for name in ("get_tuple", "put", "put_writes", "get_delta_channel_history"):
            setattr(saver, name, self._timed(getattr(saver, name)))

    def _timed(self, method):
        @functools.wraps(method)
        def timed(*args, **options):
            with self._lock:
                began = time.perf_counter()
                result = method(*args, **options)
                self.seconds += time.perf_counter() - began
            return result

        return timed


def measure(name, threads, scratch):
    """The median seconds in the saver for each thread's last turns, and the disk's share."""
    open_saver, state, durability, is_subgraph = SETTINGS[name]
    replies = (message for messages in threads for message in messages[1::2])

    def chain(node):
        return StateGraph(state).add_node("agent", node).add_edge(START, "agent")

    builder = chain(lambda _: {"messages": [next(replies)]})
    with tempfile.TemporaryDirectory(dir=scratch) as folder, open_saver(Path(folder)) as opened:
        saver, disk_bytes = opened
        empty, watch, times = disk_bytes(), Stopwatch(saver), []
        graph = (chain(builder.compile()) if is_subgraph else builder).compile(checkpointer=saver)
        for number, messages in enumerate(threads):
            config, totals = {"configurable": {"thread_id": str(number)}}, [watch.seconds]
            for question in messages[::2]:
                graph.invoke({"messages": [question]}, config, durability=durability)
                totals.append(watch.seconds)
            times += [b - a for a, b in itertools.pairwise(totals)][-TIMED_TURNS_MAX:]
            stored = graph.get_state(config).values["messages"]
            assert [each.content for each in stored] == [each["content"] for each in messages]
        raw = sum(
            len(json.dumps(it, ensure_ascii=False).encode()) for each in threads for it in each
        )
        return statistics.median(times), (disk_bytes() - empty) / raw
