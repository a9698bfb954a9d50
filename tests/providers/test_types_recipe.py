"""The manual's recipe for types from a policy, as it is written."""

import importlib
import os
import re
import subprocess
from pathlib import Path

import pydantic
import pytest
from ctxvc import InvalidError

from conftest import NODE_FOLDER

ROOT = Path(__file__).parents[2]


def test_the_generated_types_take_what_the_policy_takes(daemon, client, tmp_path, monkeypatch):
    client.set_policy("support/42", (ROOT / "examples/returns-desk.policy.yaml").read_text())
    section = (ROOT / "docs/policy.md").read_text().partition("## Types for your code")[2]
    path = f"{NODE_FOLDER}/node_modules/.bin:{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path, "CTXVC_ADDRESS": daemon.address}}
    subprocess.run(
        ["bash", "-ec", re.search(r"```sh\n(.*?)```", section, re.S)[1]], check=True, **options
    )

    monkeypatch.syspath_prepend(tmp_path)
    fields = importlib.import_module("fields").Fields
    for values in (
        {"customer_id": "C-123456", "mood": "calm"},
        {"customer_id": "C-123456", "mood": "sleepy"},
    ):
        (tmp_path / "use.ts").write_text(
            f'import type {{ Fields }} from "./fields";\nexport const it: Fields = {values};'
        )
        compiled = subprocess.run(
            ["tsc", "--noEmit", "--strict", "use.ts"], capture_output=True, **options
        )
        facts = {key: {"value": value} for key, value in values.items()}
        if values["mood"] == "calm":
            assert compiled.returncode == 0, compiled
            fields(**values)
            client.commit("support/42", set=facts)
            continue
        assert b"sleepy" in compiled.stdout
        with pytest.raises(pydantic.ValidationError):
            fields(**values)
        with pytest.raises(InvalidError):
            client.commit("support/42", set=facts)
