"""Following transcripts, and the real Claude Code with the proxy and the hooks."""

import json
import os
import random
import subprocess
import uuid
from pathlib import Path

import pytest

from conftest import DATA, NODE_FOLDER
from proxy_site import eventually

HOOKS = Path(__file__).parents[2] / "examples" / "claude-code-hooks.json"
CLAUDE = next(Path(NODE_FOLDER).glob("node_modules/@anthropic-ai/claude-code-*/claude"), None)


def line(number):
    role = ("user", "assistant")[number % 2]
    message = {
        "role": role,
        "id": f"m{number}",
        "content": [{"type": "text", "text": f"Line {number}."}],
    }
    return (
        json.dumps({"type": role, "sessionId": "s", "uuid": f"u{number}", "message": message})
        + "\n"
    )


def test_following_files_that_grow_ends_as_importing_them_does(site, tmp_path):
    whole = {"made-up.jsonl": "".join(map(line, range(600))).encode()}
    whole |= {
        it.name: it.read_bytes() for it in (Path(DATA).glob("native/c*.jsonl") if DATA else [])
    }
    folder = tmp_path / "projects"
    (folder / "one").mkdir(parents=True)
    command = [
        "ctxvc",
        "import",
        "--follow",
        folder,
        "--prefix",
        "live",
        "--address",
        site.daemon.address,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as follower:
        try:
            dice = random.Random(1)
            for step in range(1, 7):
                for name, text in whole.items():
                    end = len(text) if step == 6 else len(text) * step // 6 - dice.randrange(300)
                    (folder / "one" / name).write_bytes(text[:end])
                assert follower.stdout.readline().startswith(b"Imported")
                if step == 3:
                    site.restart()
            site.command("import", *folder.glob("one/*"), "--prefix", "once")

            def held(prefix):
                return [site.messages(it) for it in site.names() if it.startswith(prefix)]

            eventually(lambda: held("live/") == held("once/"))
            assert len(site.messages("live/s")) == 600
        finally:
            follower.kill()


def test_a_reply_that_grows_after_a_forget_keeps_its_cut(site, tmp_path):
    file = tmp_path / "s.jsonl"
    file.write_text(line(0) + line(1).replace("Line 1", "Hi, Ada Lovelace"))
    site.command("import", file)
    site.client.forget("s", text="Ada Lovelace", now=True)
    file.write_text(file.read_text() + line(1).replace("u1", "more") + line(2))
    for _ in range(2):
        site.command("import", file)
        assert [it["text"] for it in site.messages("s")[1]["content"]] == [
            "Hi, [forgotten].",
            "Line 1.",
        ]


def test_a_hook_that_fails_does_not_block_the_agent(site):
    assert site.command("hook", input="{").returncode == 1
    assert site.command("hook", input='{"transcript_path": "not-yet.jsonl"}').returncode == 0


@pytest.mark.skipif(not CLAUDE, reason="Claude Code has no build for this machine")
def test_claude_code_is_recorded_and_gets_back_what_compaction_lost(site, provider, tmp_path):
    session, own_key = str(uuid.uuid4()), "sk-ant-its-own-0123456789"
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "CTXVC_ADDRESS": site.daemon.address,
        "ANTHROPIC_BASE_URL": site.url,
        "ANTHROPIC_API_KEY": own_key,
        "ANTHROPIC_CUSTOM_HEADERS": f"Ctxvc-Token: {site.token}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        # Whatever else it may call ends on loopback too.
        "HTTPS_PROXY": provider.url.removesuffix("/v1"),
        "NO_PROXY": "127.0.0.1",
    }

    def say(prompt, flag="--resume"):
        command = [CLAUDE, "--print", prompt, flag, session, "--settings", HOOKS]
        subprocess.run(
            command,
            env=environment,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            check=True,
            timeout=120,
        )

    async def noted(answer):
        answer.checks_rules = False
        await answer.reply("Noted.")

    provider.script.extend([noted] * 99)
    say("The staging database listens on port 6543.", "--session-id")
    for prompt in (
        "Tidy the readme.",
        "Rename the tests.",
        "Add a licence.",
        "Connect to the staging database.",
    ):
        say(prompt)
    [recorded] = [it for it in site.names() if it.startswith("calls/")]
    assert site.branches(recorded) == ["main"]
    assert site.client.why(recorded)["request"] == provider.seen[-1].body
    assert provider.seen[-1].headers["x-api-key"] == own_key
    assert "port 6543" in json.dumps(site.messages(f"claude/{session}"))

    say("/compact")
    say("Go on.")
    sent = json.dumps(provider.seen[-1].body["messages"])
    assert "<recalled>user" in sent
    assert sent.count("port 6543") == 1
