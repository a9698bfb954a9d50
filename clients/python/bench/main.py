"""Measures the client beside the bare disk, and the checkpointer beside LangGraph's savers."""

import argparse
import asyncio
import itertools
import json
import os
import random
import socket
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import savers
import scale
from daemon import Daemon

from ctxvc import AsyncClient, Client

SCENARIOS = {"turn", "savers", "scale"}
BLOCK_TURNS = 20
FOLDER = os.environ.get("CTXVC_BENCH_DIR", "/var/tmp")


def report(what, figure, target=""):
    print(f"{what:<58}{figure:>12}  {target}", flush=True)


def made_up_texts():
    """Words of a made-up language with Zipf's frequencies, which compress about as English does."""
    rng = random.Random(1)
    words = [
        "".join(rng.choices("eeetttaaooiinnsshrdlcumwfgypb", k=rng.randint(2, 8)))
        for _ in range(5000)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    while True:
        yield " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(10, 150)))


def texts_in(path, daemon):
    daemon.run("import", path)
    client = Client(daemon.address)
    states = (client.show(each["name"]) for each in client.ls()["contexts"])
    contents = (message.get("content") for state in states for message in state["messages"])
    return [content for content in contents if content and isinstance(content, str)]


def conversation(texts, length):
    roles = itertools.cycle(["user", "assistant"])
    return [
        {"role": role, "content": text} for role, text in zip(roles, texts[:length], strict=False)
    ]


def line_of(message):
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode()


class Floor:
    """The least that a durable turn can cost: another process appends a line and syncs."""

    def __init__(self, path):
        self._sock, far = socket.socketpair()
        self._child = os.fork()
        if not self._child:
            self._sock.close()
            file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            while data := far.recv(65536):
                os.write(file, data)
                if data.endswith(b"\n"):
                    os.fdatasync(file)
                    far.send(b"k")
            os._exit(0)
        far.close()

    def turn(self, line):
        self._sock.sendall(line)
        assert self._sock.recv(1) == b"k"

    def close(self):
        self._sock.close()
        os.waitpid(self._child, 0)


async def turns(daemon, floor, texts, count):
    """Each way takes a conversation in its turn, so that noise falls on all alike."""
    blocking, awaited = Client(daemon.address), AsyncClient(daemon.address)
    times = {"floor": [], "Client": [], "AsyncClient": []}
    for start in range(0, count, BLOCK_TURNS):
        messages = conversation(texts[start:], BLOCK_TURNS)
        for way, taken in times.items():
            for i, message in enumerate(messages):
                line = line_of(message) + b"\n"
                began = time.perf_counter()
                if way == "floor":
                    floor.turn(line)
                elif way == "Client":
                    done = blocking.turn(f"{way}/{start}", append=[message])
                else:
                    done = await awaited.turn(f"{way}/{start}", append=[message])
                taken.append(time.perf_counter() - began)
                assert way == "floor" or done["state"]["messages"] == messages[: i + 1]
    bare = statistics.median(times.pop("floor"))
    report("The floor, p50", f"{bare * 1e6:.0f} us")
    for way, taken in times.items():
        median = statistics.median(taken)
        report(
            f"A turn from {way}, p50", f"{median * 1e6:.0f} us", f"{median / bare:.2f}x; at most 3x"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help="turn, savers or scale; by default all")
    parser.add_argument("--scale", type=float, default=1, help="less than 1 for a short run")
    parser.add_argument("--corpus", help="the absolute path of a file that `ctxvc import` reads")
    arguments = parser.parse_args()
    wanted = arguments.scenarios or SCENARIOS
    if unknown := set(wanted) - SCENARIOS:
        parser.error(f"there is no scenario {min(unknown)!r}")

    def scaled(count):
        return 2 * max(2, round(count * arguments.scale / 2))

    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        os.chmod(scratch, 0o755)  # PostgreSQL refuses to run as root.

        def new_daemon():
            return Daemon(Path(tempfile.mkdtemp(dir=scratch)))

        source = made_up_texts()
        if arguments.corpus:
            with new_daemon() as daemon:
                source = itertools.cycle(texts_in(arguments.corpus, daemon))
        texts = list(itertools.islice(source, 1100 + scaled(10_000)))
        if "turn" in wanted:
            with closing(Floor(f"{scratch}/floor")) as floor, new_daemon() as daemon:
                asyncio.run(turns(daemon, floor, texts, scaled(3000)))
        if "savers" in wanted:
            short = [conversation(texts[at:], 20) for at in range(0, scaled(1000), 20)]
            for threads in short, [conversation(texts, scaled(1000))]:
                for name in savers.SETTINGS:
                    seconds, disk = savers.measure(name, threads, scratch)
                    what = f"{name}: a turn at {len(threads[0]):,} messages"
                    report(what, f"{seconds * 1e3:.2f} ms", f"{disk:.2f}x on disk")
        for shape, (fill, largest) in scale.SHAPES.items() if "scale" in wanted else ():
            with new_daemon() as daemon:
                for size in (scaled(largest // 10), scaled(largest)):
                    times = scale.measure(Client(daemon.address), f"c{size}", *fill(size))
                    figures = ", ".join(f"{name} {ms:.1f}" for name, ms in times.items())
                    report(f"At {size:,} {shape}, ms", figures)


if __name__ == "__main__":
    main()
