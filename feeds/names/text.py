"""Sanitizing and normalizing text from files and feeds."""

import re
import unicodedata
from functools import lru_cache

from ..validation import MAX_NAME_CHARS

_TERMINAL_ESCAPE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b."
# Latin, Greek and Cyrillic accents, and the optional vowel points of Hebrew and Arabic. The combining marks
# of other scripts, such as Thai vowels and Japanese voicing marks, are part of the spelling.
_DIACRITIC = "[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652]"
_ASCII_EQUIVALENTS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "−": "-", "–": "-", "—": "-", "⁄": "/"}
)


def clean_text(text: str) -> str:
    """Return `text` as one line of at most MAX_NAME_CHARS, without terminal escapes or control characters."""
    text = text[: 10 * MAX_NAME_CHARS]
    if not text.isprintable():
        text = "".join(
            char for char in re.sub(_TERMINAL_ESCAPE, "", text) if char.isprintable() or char.isspace()
        )
    return unicodedata.normalize("NFC", " ".join(text.split()))[:MAX_NAME_CHARS].rstrip()


def fold_text(text: str) -> str:
    """Remove case, diacritics and typographic dashes."""
    if (text := clean_text(text)).isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold().translate(_ASCII_EQUIVALENTS)
    return unicodedata.normalize("NFC", re.sub(_DIACRITIC, "", decomposed))


@lru_cache(maxsize=8192)
def normalize_name(text: str) -> str:
    """Fold `text` and replace punctuation with single spaces: `OVER_UNDER_25` becomes `over under 25`."""
    chars = (char if unicodedata.category(char)[0] in "LMN" else " " for char in fold_text(text))
    return " ".join("".join(chars).split())


def quote_text(text: str) -> str:
    """Quote an input value for an error message."""
    return f"'{clean_text(text)[:60]}'"
