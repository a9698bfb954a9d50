"""Writes src/ctxvc/types.py, _operations.py and _traits.py from the daemon's OpenAPI document.

With --check, only fails if they are out of date. `check` runs it, with what it needs on the paths.
"""

from __future__ import annotations

import keyword
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from daemon import Daemon

PACKAGE = Path(__file__).resolve().parent / "src/ctxvc"
# The members that are positional parameters, where that is not just `context`.
POSITIONAL = {
    "affected": "context key",
    "append": "context role text",
    "attach": "context data",
    "attachment": "context id",
    "backup": "folder",
    "deprecate": "context key",
    "diff": "context from",
    "digest": "",
    "embed": "context model dimensions",
    "expire": "context ttl",
    "feedback": "context kind",
    "find_facts": "",
    "forget": "context",
    "get": "context key",
    "health": "",
    "import_messages": "context messages",
    "inherit": "context from",
    "merge": "context rev",
    "resolve": "context key",
    "revert": "context rev",
    "revoke_token": "id",
    "rollback": "context rev",
    "search": "text",
    "recall": "text",
    "set": "context key value",
    "set_policy": "context policy",
    "unbundle": "data",
    "unset": "context key",
    "verify": "",
    "verify_certificate": "certificate",
}
# Where another member can stand for the context.
OPTIONAL_CONTEXT = {"audit", "drop", "export_messages", "forget", "label", "restore"}
SCALARS = {"string": "str", "boolean": "bool", "number": "float", "integer": "int"}

TYPES_HEAD = '''"""The JSON forms of options and answers. Written by generate.py."""

from __future__ import annotations

from typing import Any, Literal, TypedDict
'''
OPERATIONS_HEAD = '''"""A method for each of the daemon's operations. Written by generate.py."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import types
from ._flavours import Linked, operation
from ._steps import Steps

if TYPE_CHECKING:
    from typing_extensions import Unpack

class Operations(Linked):
'''


TRAITS_HEAD = '''"""What the schema says of each operation. Written by generate.py."""

from ._effects import Traits

'''


class Types:
    """Declares each type as it is first named, after those that it uses."""

    def __init__(self, schemas: dict[str, Any]) -> None:
        self._schemas = schemas
        self.classes: dict[str, str] = {}

    def members(self, reference: str) -> dict[str, str]:
        properties = self._schemas[reference.rpartition("/")[2]]["properties"]
        return {name: self.name(schema) for name, schema in properties.items()}

    def name(self, schema: Any) -> str:
        if reference := schema.get("$ref"):
            # In a keyed list a struct lacks its key, and any member may be absent anyway.
            name = reference.rpartition("/")[2]
            plain = name.removeprefix("Keyed")
            return self.declare(plain, self.members(plain if plain in self._schemas else name))
        if "enum" in schema:
            return f"Literal{schema['enum']}"
        if "items" in schema:
            return f"list[{self.name(schema['items'])}]"
        if "additionalProperties" in schema:
            return f"dict[str, {self.name(schema['additionalProperties'])}]"
        return SCALARS[schema["type"]] if "type" in schema else "Any"

    def declare(self, name: str, members: dict[str, str]) -> str:
        if any(map(keyword.iskeyword, members)):
            items = ", ".join(f"{key!r}: {kind}" for key, kind in members.items())
            self.classes[name] = f"{name} = TypedDict({name!r}, {{{items}}}, total=False)\n"
        else:
            lines = "".join(f"    {key}: {kind}\n" for key, kind in members.items())
            self.classes[name] = f"class {name}(TypedDict, total=False):\n{lines}"
        return name


def schema_in(body: Any) -> Any:
    return body["content"]["application/json"]["schema"]


def method_source(types: Types, path: str, post: Any) -> str:
    name = post["operationId"]
    members = types.members(schema_in(post["requestBody"])["$ref"])
    positional = POSITIONAL.get(name, "context" if "context" in members else "").split()
    variables = {key: key + "_" * keyword.iskeyword(key) for key in positional}
    parameters = ["self", "/", *(f"{variables[key]}: {members.pop(key)}" for key in positional)]
    if name in OPTIONAL_CONTEXT:
        parameters[-1] += ' = ""'
    body = [f"{key!r}: {variable}" for key, variable in variables.items()]
    if members:
        options = types.declare(name.title().replace("_", "") + "Arguments", members)
        parameters.append(f"**options: Unpack[types.{options}]")
        body.append("**options")
    result = types.name(schema_in(post["responses"]["200"]))
    docstring = "\n        ".join(textwrap.wrap(post.get("description", ""), 86))
    return (
        f"    @operation\n"
        f"    def {name}({', '.join(parameters)}) -> Steps[types.{result}]:\n"
        + (f'        """{docstring}"""\n' if docstring else "")
        + f"        return self._link.call({path.removeprefix('/v1/')!r}, {{{', '.join(body)}}})\n"
    )


def traits_source(path: str, traits: dict[str, Any]) -> str:
    arguments = ", ".join(f"{key}={value!r}" for key, value in traits.items())
    return f"{path.removeprefix('/v1/')!r}: Traits({arguments})"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder)) as daemon:
        document = daemon.openapi()
    types = Types(document["components"]["schemas"])
    posts = {p: item["post"] for p, item in document["paths"].items() if p.startswith("/v1/")}
    methods = [method_source(types, path, post) for path, post in posts.items()]
    traits = [traits_source(path, post["x-ctxvc"]) for path, post in posts.items()]
    types.name({"$ref": "Conflict"})
    for path, source in (
        (PACKAGE / "types.py", TYPES_HEAD + "".join(types.classes.values())),
        (PACKAGE / "_operations.py", OPERATIONS_HEAD + "".join(methods)),
        (PACKAGE / "_traits.py", f"{TRAITS_HEAD}TRAITS = {{{', '.join(traits)}}}"),
    ):
        formatted = subprocess.check_output(
            ["ruff", "format", "--stdin-filename", path], input=source, text=True
        )
        if "--check" not in sys.argv:
            path.write_text(formatted)
        elif path.read_text() != formatted:
            sys.exit(f"{path} differs from the schema; run clients/python/check --fix")


if __name__ == "__main__":
    main()
