"""The features of one cell of a table.

With d columns, an encoded row has three parts:

    d places            each column's number, as it is, or NaN for a gap
    N_VALUES places     a hash of each column and its category, or of its being a gap
    N_WORDS places      a hash of each column and the stem of each word in it

This is signed feature hashing (Weinberger and others, 2009). It learns nothing, so a row is encoded
alike wherever it stands in the stream, and neither new categories nor ids take any memory. The
scaler adds the IDF of the words.
"""

import re
import string
import unicodedata
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from hashlib import blake2b
from typing import Any
from uuid import UUID

import numpy as np

from .rows import is_gap

# The kinds of column. An open one held only gaps at first, so it may be either of the others.
NUMBER, TEXT, OPEN = "number", "text", "open"
# The kernel models read the places for values, and take time in proportion to their number.
N_VALUES = 512
# Only linear models read the words, at no cost in time for unused places. With half as many,
# collisions add a twentieth to the mistakes on short messages.
N_WORDS = 30_000
# Text of more words than this is a sentence, which will not come again as a whole.
_LONGEST_NAME = 4
# In a code of up to this many characters, such as Mb or MB, the case may tell categories apart.
_LONGEST_CODE = 2
# A word counts by its first letters, so that "charge" and "charged" are one, in any language.
_STEM = 5
# From this many words on, a text has the length 1. Shorter ones, such as categories, weigh less.
_FULL_SENTENCE = 8
# How many hashes and short cells are remembered, since categories and words recur.
_CACHED, _SHORT = 2**14, 64

_PLAIN_NUMBER = re.compile(r"[-+]?(\d{1,20}(\.\d*)?|\.\d+)(e[-+]?0?\d|e-\d+)?", re.IGNORECASE)
_STYLED_NUMBER = re.compile(r"[-+(]?[$€£]? ?-?\d{1,20}([.,'\s]\d+){0,6}\)?\s?[$€£%]?")
# Indian and other scripts write vowels as marks, which ``\w`` leaves out.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
_WORD = re.compile(rf"\w[\w{_MARKS}]+")
_NUMBERS = (float, int, np.integer, np.floating, np.bool_, Decimal, Fraction)
_PADDING = string.whitespace + "\0\u200b\ufeff"
_FLAGS = {"true": 1.0, "false": 0.0}

Features = tuple[tuple[int, float], ...]  # places, each with its value


class UnusableCell(ValueError):
    """Says what is wrong with a cell. The caller knows its column and its row."""


def plain(cell: Any) -> float | str:
    """Return a cell as a number, as NaN for a gap, or as text that is neither."""
    if isinstance(cell, str):
        text = unicodedata.normalize("NFKC", cell).strip(_PADDING)
        if _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        return _FLAGS.get(text.lower(), text) if text else np.nan
    if isinstance(cell, _NUMBERS) and not isinstance(cell, np.timedelta64):
        return float(cell)
    if isinstance(cell, Enum | UUID) or hasattr(cell, "closed_left"):  # or a bin of pandas.cut
        return str(cell)
    if is_gap(cell):
        return np.nan
    advice = "Drop the column, or turn it into columns of numbers or text."
    if isinstance(cell, np.datetime64 | np.timedelta64 | date | time | timedelta):
        advice = "Turn it into the numbers that matter, such as the hour, the weekday or an age."
    raise UnusableCell(f"a {type(cell).__name__} is neither a number nor text. {advice}")


def is_styled_number(value: Any) -> bool:
    """Return whether this is a number such as 1,234 or 5%, which could be read in several ways."""
    return isinstance(value, str) and _STYLED_NUMBER.fullmatch(value) is not None


def features(cell: Any, column: int, kind: str, n_columns: int) -> Features:
    """Return the places that a cell sets, and their values."""
    if type(cell) is str and len(cell) <= _SHORT:
        return _cached_features(cell, column, kind, n_columns)
    return _features(cell, column, kind, n_columns)


def _features(cell: Any, column: int, kind: str, n_columns: int) -> Features:
    value = plain(cell)
    if isinstance(value, str):
        if kind == NUMBER and is_styled_number(value):
            raise UnusableCell(f"{value!r} is not a plain number. Write it as in 1234.5.")
        entries = _of_text(value, column, n_columns)
        return ((column, np.nan), *entries) if kind == NUMBER else entries
    if value != value:
        place, sign = _hash(column, "", N_VALUES)
        return (column, value), (n_columns + place, sign)
    if kind == TEXT:  # a code, or an amount in a column with some text
        return (column, value), *_of_text(_code(cell, value), column, n_columns)
    return ((column, value),)


def _code(cell: Any, value: float) -> str:
    """Return a number as text that is the same whether it came as text, an integer or a float."""
    if not value.is_integer():
        return f"{value:.7g}"
    digits = str(cell).strip(_PADDING)  # a float would round a long code
    return str(int(digits if digits.isdecimal() else value))


_cached_features = lru_cache(_CACHED)(_features)


def _of_text(text: str, column: int, n_columns: int) -> Features:
    folded = text.casefold()
    spaced = folded.split()
    words = _WORD.findall(folded) or spaced
    weight, entries = max(len(words), _FULL_SENTENCE) ** -0.5, []
    for word in words:
        is_word = word.isalpha() or not word.isascii()  # a code counts in full
        place, sign = _hash(column, word[: _STEM if is_word else _SHORT], N_WORDS)
        entries.append((n_columns + N_VALUES + place, sign * weight))
    if len(spaced) <= _LONGEST_NAME:
        name = text if len(text) <= _LONGEST_CODE else " ".join(spaced)
        place, sign = _hash.__wrapped__(column, name, N_VALUES)
        entries.append((n_columns + place, sign))
    return tuple(entries)


@lru_cache(_CACHED)
def _hash(column: int, text: str, n_places: int) -> tuple[int, float]:
    """Return a place and a sign. Each part of the row has a hash of its own."""
    key = f"{n_places} {column} {text}".encode(errors="surrogatepass")
    number = int.from_bytes(blake2b(key, digest_size=8).digest(), "little")
    return (number >> 1) % n_places, 1.0 - 2 * (number & 1)
