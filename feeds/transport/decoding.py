"""Decoding JSON responses. Unknown fields are ignored, and numbers may be given as strings."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Raw, Struct

from .errors import FeedError

JSON_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class CamelCaseStruct(Struct, frozen=True, rename="camel", gc=False):
    """A JSON object whose field names are in camelCase."""


def decode_json[T](feed_title: str, body: bytes | Raw, response_type: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=response_type, strict=False)
    except msgspec.ValidationError as error:
        _, _, location = str(error).rpartition(" - at ")  # what precedes it may quote the response
        raise FeedError(f"{feed_title}'s response is not in the expected form: {location[:80]}") from None
    except JSON_ERRORS:
        is_html = bytes(body)[:200].lstrip().startswith(b"<")
        raise FeedError(
            f"{feed_title} sent {'a web page instead of' if is_html else 'invalid'} JSON"
        ) from None


def try_decode_json[T](body: bytes | Raw, value_type: type[T]) -> T | None:
    with suppress(*JSON_ERRORS):
        return msgspec.json.decode(body, type=value_type, strict=False)
    return None


def decode_valid_items[T](items: Sequence[Raw] | None, item_type: type[T]) -> list[T]:
    """Decode `items`, and skip those that don't match `item_type`."""
    return [value for item in items or () if (value := try_decode_json(item, item_type)) is not None]
