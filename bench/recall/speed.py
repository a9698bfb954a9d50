"""Recall's time and memory on large stores, made by repeating a set's conversations."""

import itertools
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from ctxvc import Client
from daemon import Daemon

from sets import Set


def _fill(daemon: Daemon, file: Path, data: Set, count: int, per_context: int) -> None:
    messages = itertools.cycle(itertools.chain.from_iterable(data.contexts.values()))
    with file.open("w", encoding="utf-8") as out:
        for number in range(count // per_context):
            # A record has a limit on its size, which bare messages have not.
            record = list(itertools.islice(messages, per_context))
            for line in (
                record if per_context == count else [{"id": str(number), "messages": record}]
            ):
                print(json.dumps(line, ensure_ascii=False), file=out)
    daemon.run("import", str(file), "--prefix", "all")
    file.unlink()


def _milliseconds(call: Callable[[str], object], text: str) -> float:
    began = time.perf_counter()
    assert call(text), f"nothing was found for {text!r}"
    return 1000 * (time.perf_counter() - began)


def measure(folder: Path, data: Set, count: int, per_context: int) -> None:
    folder = folder / f"{data.name}-{count}-{per_context}"
    folder.mkdir()
    questions = [it.text for it in data.questions[:: max(len(data.questions) // 200, 1)]]
    with Daemon(folder) as daemon, Client(daemon.address) as client:
        _fill(daemon, folder / "history.jsonl", data, count, per_context)
        client.gc()
        daemon.restart()
        client.ping()

        def recall(text: str) -> object:
            return client.recall(text, prefix="all")["hits"]

        first = _milliseconds(recall, questions[0])
        times = sorted(_milliseconds(recall, text) for text in questions)
        print(
            f"{data.name:10}{count:10,}{count // per_context:10,}{first:10.0f}"
            f"{statistics.median(times):10.2f}{times[len(times) * 99 // 100]:10.2f}"
            f"{daemon.peak_megabytes():10.0f}"
        )


def measure_all(folder: Path, sets: list[Set], counts: list[int]) -> None:
    print(
        f"\n{'':10}"
        + "".join(
            f"{it:>10}"
            for it in ("messages", "contexts", "first ms", "p50 ms", "p99 ms", "peak MB")
        )
    )
    for data, count in itertools.product(sets, counts):
        for per_context in count, 20:
            measure(folder, data, count, per_context)
