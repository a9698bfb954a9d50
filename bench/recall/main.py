"""Measures recall through the real daemon, beside plain BM25 and SQLite's FTS5."""

import argparse
import contextlib
import json
import os
import tempfile
import time
from pathlib import Path

# Read before `daemon` clears ctxvc's variables.
DATA = Path(os.environ.get("CTXVC_DATA", "."), "recall")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from ctxvc import Client  # noqa: E402
from daemon import Daemon  # noqa: E402

import model_server  # noqa: E402
import peers  # noqa: E402
import quality  # noqa: E402
import speed  # noqa: E402
from sets import Set, read_sets  # noqa: E402


def wait_for_embeddings(client: Client) -> None:
    began = time.perf_counter()
    while (status := client.status()).get("contexts_to_embed"):
        assert not status["problems"], status["problems"]
        time.sleep(0.2)
    print(f"\nembedded in {time.perf_counter() - began:.0f} s")


def measure_quality(folder: Path, sets: list[Set], options: argparse.Namespace) -> None:
    home = options.keep or folder
    home.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        config = {}
        if options.model:
            url = stack.enter_context(model_server.serve(options.model))
            config["embeddings"] = {"url": f"{url}/embeddings", "name": options.model}
        (folder / "config.yaml").write_text(json.dumps(config))
        daemon = stack.enter_context(Daemon(home, "--config", str(folder / "config.yaml")))
        client = stack.enter_context(Client(daemon.address))
        for data in sets:
            questions = data.part(options.part)
            # Only the histories that are asked about, since embedding is slow.
            data.keep_only({it.prefix for it in questions})
            data.write_conversations(folder / "part.jsonl")
            daemon.run("import", str(folder / "part.jsonl"))
            if options.model:
                wait_for_embeddings(client)
            client.gc()
            finders = {"ctxvc": quality.ctxvc(client)}
            if options.model and not options.alone:
                finders["mem0"] = peers.mem0(data, folder, url)
            elif not options.alone:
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
    add(
        "--model",
        nargs="?",
        const=model_server.ENGLISH,
        help="embed with this BERT model of the Hugging Face hub, and compare with mem0",
    )
    add("--keep", type=Path, metavar="DIR", help="keep the store, with its embeddings, for reruns")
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
