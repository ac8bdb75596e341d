"""What one cell means, however it was typed."""

import datetime
import math
import re
import unicodedata
from typing import Any

_TRUTH = {"yes": 1, "true": 1, "no": 0, "false": 0}
_MISSING = {"", ".", "na", "n/a", "#n/a", "nan", "<na>", "null"}
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)")
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?", re.ASCII)
_COMMA = re.compile(r"[+-]?[\d.' ]*,[\d,.]+(e[+-]?\d+)?\s*%?", re.IGNORECASE)
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|(\d{1,2}[- ]?[a-z]{3}|[a-z]{3,9} \d{1,2},)[- ]?\d{2,4}",
    re.IGNORECASE,
)
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"  # part of words in Persian, say
DATES = "Use a duration, not dates: subtract the date on which follow-up began."


def trimmed(text: str) -> str:
    """Text without what readers do not see: stray spaces, hidden marks and Unicode forms."""
    if not (text.isascii() and text.isprintable()):
        text = "".join(c for c in text if c.isprintable() or c.isspace() or c in _JOINERS)
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.split())


def visible(text: str) -> str:
    """Text without typographic variants either, such as ligatures and full-width letters."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
        text = "".join(letter for letter in text if letter not in _JOINERS)
    return trimmed(text)


def folded(text: str) -> str:
    return visible(text).casefold()


def canonical(value: Any) -> Any:
    """One spelling per meaning: a number if it is one, else folded text; ``None`` if missing."""
    if type(value) is int:
        return value
    text = folded(str(value))
    if text in _MISSING:
        return None
    if not _NUMBER.fullmatch(text):
        return _TRUTH.get(text, text)
    number = float(text)
    return int(number) if number.is_integer() else number


def number(value: Any, percent: bool) -> float | None:
    """The number in a cell, NaN if it is missing, or ``None`` if it holds something else."""
    try:
        if not (isinstance(value, str) and "_" in value):
            return float(value)
    except (TypeError, ValueError):
        pass
    if any(letter.isdigit() and not letter.isdecimal() for letter in str(value)):
        return None  # folding would read 10² as 102
    meaning = canonical(value)
    if not isinstance(meaning, str):
        return math.nan if meaning is None else float(meaning)
    digits = meaning.removesuffix("%").strip()
    if not (percent and _NUMBER.fullmatch(digits)) or "inf" in digits:
        return None
    # Moving the exponent gives the float of the decimal; dividing by 100 may not.
    mantissa, _, exponent = digits.partition("e")
    return float(f"{mantissa}e{int(exponent or 0) - 2}")


def is_truth(value: Any) -> bool:
    return folded(str(value)) in _TRUTH


def resembles_number(value: Any) -> bool:
    readable = number(value, percent=True) is not None and not is_truth(value)
    return readable or has_comma(value)


def resembles_code(value: Any) -> bool:
    """Whether this is a number with leading zeros, such as centre 007."""
    return isinstance(value, str) and bool(re.fullmatch(r"0\d+", value.strip()))


def resembles_date(value: Any) -> bool:
    return isinstance(value, datetime.date) or bool(_DATE.match(str(value).strip()))


def has_comma(value: Any) -> bool:
    """Whether this is a number with a decimal comma, or with commas between its thousands."""
    return bool(_COMMA.fullmatch(str(value).strip()))


def plain_number(text: str) -> int | float | None:
    """The number that a label is, unless its zeros or its length show it to be a code."""
    return canonical(text) if _PLAIN.fullmatch(text.strip()) else None


def advice(unread: list[Any], otherwise: str) -> str:
    """How to turn these cells into numbers."""
    if any(map(has_comma, unread)):
        return 'Read the file with decimal="," (or thousands=",", if that is what the commas are).'
    if any(map(resembles_date, unread)):
        return DATES
    return otherwise
