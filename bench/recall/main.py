"""Measures recall through the real daemon, beside plain BM25 and SQLite's FTS5."""

import argparse
import os
import tempfile
from pathlib import Path

# Read before `daemon` clears ctxvc's variables.
DATA = Path(os.environ.get("CTXVC_DATA", "."), "recall")

from ctxvc import Client  # noqa: E402
from daemon import Daemon  # noqa: E402

import peers  # noqa: E402
import quality  # noqa: E402
import speed  # noqa: E402
from sets import Set, read_sets  # noqa: E402


def measure_quality(folder: Path, sets: list[Set], options: argparse.Namespace) -> None:
    with Daemon(folder) as daemon, Client(daemon.address) as client:
        for data in sets:
            daemon.run("import", str(data.file))
            client.gc()
            questions = data.part(options.part)
            finders = {"ctxvc": quality.ctxvc(client)}
            if not options.alone:
                finders |= {"BM25": peers.bm25(data), "FTS5": peers.fts5(data, folder)}
            quality.compare(data, questions, finders)
            if options.prompts:
                quality.in_prompts(client, data, questions)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench recall", description=__doc__)
    add = parser.add_argument
    add("sets", nargs="*", metavar="SET", help="default: all that the folder has")
    add(
        "--data",
        type=Path,
        default=DATA,
        help="a folder of SET.conversations.jsonl and SET.questions.jsonl",
    )
    add("--part", choices=["held-out", "tuning", "all"], default="held-out")
    add("--alone", action="store_true", help="leave out the peers")
    add("--prompts", action="store_true", help="also look for the evidence in rendered prompts")
    add(
        "--scale",
        type=int,
        nargs="+",
        metavar="MESSAGES",
        help="instead, time stores of these sizes",
    )
    options = parser.parse_args()
    sets = [it for it in read_sets(options.data) if not options.sets or it.name in options.sets]
    if not sets:
        parser.error(f"{options.data} has no such set; give --data")
    with tempfile.TemporaryDirectory(dir=os.environ.get("CTXVC_BENCH_DIR", "/var/tmp")) as folder:
        if options.scale:
            speed.measure_all(Path(folder), sets, options.scale)
        else:
            measure_quality(Path(folder), sets, options)


if __name__ == "__main__":
    main()
