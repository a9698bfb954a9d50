"""Open models' own chat templates, of which the package `trl` keeps unaltered copies."""

import copy
import json
from datetime import datetime
from importlib.metadata import distribution

import pytest
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from samples import FACTS, prompts

# Each template, and the name of its model if ctxvc must be told it.
TEMPLATES = {
    "qwen2_5": None,
    "qwen3_8": None,
    "mistral_large_4": None,
    "mistral_medium_3_5": None,
    "mistral_nemo": "Mistral-Nemo-Instruct-2407",
    "llama3_1": "Llama-3.1-8B-Instruct",
    "gptoss": None,
    "gemma4": None,
    "glm5_3": None,
}


def refuse(message):
    raise TemplateError(message)


def load(name):
    """As `transformers` does."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = lambda value, **options: json.dumps(value, **options)
    environment.globals.update(raise_exception=refuse, strftime_now=datetime.now().strftime)
    path = distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja")
    return environment.from_string(path.read_text())


def as_served(messages):
    """Before the template, a server parses arguments, and for a text model flattens content."""
    messages = copy.deepcopy(messages)
    for message in messages:
        content = message["content"] or ""
        if isinstance(content, list):
            content = "\n".join(each.get("text", "") for each in content)
        message["content"] = content
        for call in message.get("tool_calls", []):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return messages


@pytest.mark.parametrize("name", TEMPLATES)
def test_every_prompt_goes_through_with_its_facts(client, contexts, name):
    template = load(name)
    for context in contexts:
        branch = client.on_branch(context, name)
        client.branch(context, name=name)
        branch.commit(context, settings={"model": TEMPLATES[name] or "any"})
        for prompt in prompts(branch, context, "openai", (2500, 200_000)):
            try:
                text = template.render(
                    messages=as_served(prompt["messages"]),
                    tools=prompt.get("tools"),
                    add_generation_prompt=True,
                    bos_token="",
                    eos_token="",
                )
            except TemplateError as error:
                pytest.fail(f"{context} in {prompt['spent']['budget']}: {error}")
            for fact in prompt["receipt"].get("facts", []):
                assert FACTS[fact["key"]]["value"] in text, context
        assert all(fact["value"] in text for fact in FACTS.values()), context
