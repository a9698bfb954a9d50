"""The message list, compared and rebuilt without going through JSON for what hasn't changed.

An object's identity proves nothing, as nodes change messages in place. So a row keeps an image of
the object's fields, which takes about a microsecond to make or to load and is exact about types.
"""

from __future__ import annotations

import marshal
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._json import to_text
from ._codec import ROLES, Codec, has_tags, is_message

# Later versions give equal values different bytes, depending on what else refers to them.
_MARSHAL_VERSION = 2


class Row(NamedTuple):
    stored: dict[str, Any]
    """Shared, so never changed or handed out."""
    text: str
    kind: Any
    image: bytes | None
    """Only for LangChain's own classes, with fields of plain JSON."""
    number: int = 0
    """By which the daemon knows it. Zero if it is not stored."""

    def numbered(self, number: int) -> Row:
        return self if number == self.number else Row(*self[:-1], number)


class Held(NamedTuple):
    """The checkpoint of a namespace that was last read or written here. Never changed once made."""

    id: str
    cursor: str
    rows: list[Row]
    has_messages: bool
    cut: Sequence[str]
    """The channels that `forget` had cut when it was read."""
    size: int


class SharingCodec(Codec):
    """Encodes the messages that the daemon has by their numbers."""

    def __init__(self, plain: Codec, held: dict[str, Held]) -> None:
        super().__init__(plain.serde)
        self._plain = plain
        self._held = list(held.values())
        self.has_subgraphs = any(list(held))
        self._known: dict[bytes | str, tuple[Row, str]] | None = None
        self._lists: list[tuple[dict[str, Any], list[Row]]] = []
        self.cursors: set[str] = set()
        """Those that the numbers came with."""

    def encode(self, value: Any) -> Any:
        if type(value) is not list or len(value) < 2 or not is_message(value[0]):
            return super().encode(value)
        first = _image_of(value[0])
        held = next((it for it in self._held if it.rows and it.rows[0].image == first), None)
        if not first or not held or not all(map(is_message, value)):
            return super().encode(value)
        self.cursors.add(held.cursor)
        _, rows = rows_of(self._plain, value, held.rows, self)
        encoded = {"$": "ms", "v": [row.number or row.stored for row in rows]}
        self._lists.append((encoded, rows))
        return encoded

    def stored_row(self, identity: bytes | str) -> Row | None:
        if self._known is None:
            self._known = {
                row.image or row.text: (row, held.cursor)
                for held in self._held
                for row in held.rows
            }
        row, cursor = self._known.get(identity, (None, ""))
        if row:
            self.cursors.add(cursor)
        return row

    def unshare(self) -> None:
        """Puts the messages themselves in all that it has encoded."""
        for encoded, rows in self._lists:
            encoded["v"] = [row.stored for row in rows]
        self.cursors.clear()


def _image_of(message: Any) -> bytes | None:
    if type(message) not in ROLES or message.__pydantic_extra__:
        return None
    try:
        return marshal.dumps(message.__dict__, _MARSHAL_VERSION)
    except ValueError:
        return None


def _row(stored: dict[str, Any], kind: type, image: bytes | None, number: int = 0) -> Row:
    text = to_text(stored)
    return Row(stored, text, kind, None if has_tags(text) else image, number)


def row_of_stored(codec: Codec, stored: dict[str, Any], number: int) -> Row:
    # What has tags is decoded at each read, by the serializer that the reader was given.
    row = _row(stored, dict, None, number)
    if has_tags(row.text):
        return row
    message = codec.decode_message(stored)
    return row._replace(kind=type(message), image=_image_of(message))


def rows_of(
    codec: Codec, messages: list[Any], old: list[Row], known: SharingCodec
) -> tuple[int, list[Row]]:
    """How many of the messages are the first of `old`, and the rows of all."""
    images = list(map(_image_of, messages))
    same = 0
    for image, row in zip(images, old, strict=False):
        # Equal messages may have no image, or differ in the order of their fields.
        has_image = image is not None and image == row.image
        if not has_image and to_text(codec.encode_message(messages[same])) != row.text:
            break
        same += 1
    rows = old[:same]
    # What follows a list that is whole can only be new, or come from a subgraph.
    may_be_stored = same < len(old) or not old or known.has_subgraphs
    for image, message in zip(images[same:], messages[same:], strict=True):
        found = known.stored_row(image) if image and may_be_stored else None
        row = found or _row(codec.encode_message(message), type(message), image)
        if not row.image and may_be_stored:
            row = known.stored_row(row.text) or row
        rows.append(row)
    return same, rows


def message_of(codec: Codec, row: Row) -> Any:
    """A new object, which shares nothing mutable with any other."""
    if row.image is None:
        return codec.decode_message(row.stored)
    fields = marshal.loads(row.image)
    message = row.kind.__new__(row.kind)
    message.__setstate__(
        {
            "__dict__": fields,
            "__pydantic_fields_set__": set(fields),
            "__pydantic_extra__": {},
            "__pydantic_private__": None,
        }
    )
    return message
