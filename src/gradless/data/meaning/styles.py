"""The ways of writing numbers, dates and times. A column has one *style*, which all its cells follow.

A style of numbers may end in the unit that follows each of them, as "decimal-point kg" does.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

NUMBER_STYLES = ("decimal-point", "decimal-comma")
DATE_STYLES = ("month-first", "day-first")
EITHER_ORDER = "date"  # the style of dates such as 2024-01-31, which do not show which of those is meant
TIME_OF_DAY, DURATION = CLOCK_STYLES = ("time-of-day", "duration")  # both are read as seconds

TRUTHS = {"true": "1", "false": "0"}
MONEY = r"(?:(?:US|R|C|A)?\p{Sc}|USD|EUR|GBP|CHF)"
CURRENCY_SIGNS = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£"}
_MINUS = r"[-\x{2212}\x{2013}]"
_LATE_MINUS = r"[-\x{2212}]"  # an en dash after a number opens a range
_FOOTNOTE = r"[*#†‡]{0,3}"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_EXACT_MONTH = (  # with no day beside it, "Market 2019" must not pass
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_DAY, _MONTH_NUMBER = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])"
_YEAR = r"(?:\d\d|\d{4})"
_ZONE = r"(?:Z|(?:UTC|GMT)(?:[-+]\d\d?(?::?\d\d)?)?|[-+]\d\d:?(?:\d\d)?|[A-Z]{2,3}T)"
_TIME = rf"(?:,?[T ]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\pZ?[AaPp][Mm])?(?: ?{_ZONE})?)?"
_DURATION = (
    r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?"
    r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:\.\d+)?)$|^(?P<whole_days>-?\d+) days$"
)
_TIME_OF_DAY = (
    r"^(?P<hours>[01]?\d|2[0-4]):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r"\pZ?(?:(?P<am>[Aa]\.?[Mm]\.?)|(?P<pm>[Pp]\.?[Mm]\.?))?$"
)
# A number and the unit after it, such as 850 kg, 3.5m² or 20 km/h. Arrow would be slow to compile it.
WITH_UNIT = re.compile(
    r"[-+\u2212]?(?:[0-9.,]|[\s'](?=[0-9]{3}))*[0-9](?P<space>\s?)"
    r"(?P<unit>(?:[^\W\d_²³¼-¾]|[°℃])(?:[^\W\d_]|[°/·.]){0,11}[23]?)"
)
_SWAP_MARKS = bytes.maketrans(b",.", b".,")


def _number_pattern(mark: str, grouping: str) -> str:
    separator = rf"[{grouping}'\x{{2019}}\pZ]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+|[1-9]\d?(?:{separator}\d\d)+{separator}\d{{3}})"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    amount = rf"(?:{MONEY}\pZ*)?{digits}(?:\pZ*(?:%|{MONEY}))?"
    money = rf"(?:{MONEY}\pZ*)?"
    signed = rf"{money}(?:\+|{_MINUS})?{amount}|{money}\({amount}\)|{amount}{_LATE_MINUS}"
    nothing = rf"{MONEY}\pZ*-|-\pZ*{MONEY}"  # as a spreadsheet's accounting format writes zero
    return rf"^(?:{signed}|{nothing}){_FOOTNOTE}$"


def _date_pattern(ordered: str) -> str:
    year_first = rf"\d{{4}}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}"
    day = rf"{_DAY}(?:st|nd|rd|th|\.)?"
    named = rf"(?:[A-Z][a-z]+,? )?(?:{day}[- /]?{_MONTH},?[- /]?|{_MONTH} {day},? ){_YEAR}"
    month = rf"[12]\d{{3}}-(?:0[1-9]|1[0-2])|(?:{_EXACT_MONTH}[- ]|(?:0[1-9]|1[0-2])/)(?:19|20)\d\d"
    return rf"^(?:(?:{year_first}|{named}|{ordered}){_TIME}|{month})$"


PATTERNS = {
    "decimal-point": _number_pattern(".", ","),
    "decimal-comma": _number_pattern(",", "."),
    "month-first": _date_pattern(rf"{_MONTH_NUMBER}[-/]{_DAY}[-/]{_YEAR}"),
    "day-first": _date_pattern(rf"{_DAY}[-/.]{_MONTH_NUMBER}[-/.]{_YEAR}"),
    TIME_OF_DAY: _TIME_OF_DAY,
    DURATION: _DURATION,
}


def is_style(style: str) -> bool:
    return style.partition(" ")[0] in (*PATTERNS, EITHER_ORDER)


def is_date(style: str) -> bool:
    return style in (*DATE_STYLES, EITHER_ORDER)


def family_of(style: str) -> tuple[str, str]:
    """The two styles that may read one cell differently."""
    return DATE_STYLES if is_date(style) else CLOCK_STYLES if style in CLOCK_STYLES else NUMBER_STYLES


def is_value(text: pa.Array, styles: Iterable[str] = (*NUMBER_STYLES, *DATE_STYLES)) -> np.ndarray:
    """Mark the cells that fit any of the styles."""
    has_digit = matches(text, r"\d")  # as every value has. The styles take far longer to compile.
    if not has_digit.any():
        return has_digit
    return matches(text, "|".join(re.sub(r"\?P<\w+>", "?:", PATTERNS[style]) for style in styles))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def convert(text: pa.Array, style: str) -> np.ndarray:
    """Return float64 values, with NaN wherever a cell does not fit. Dates are seconds since 1970."""
    if style in NUMBER_STYLES and len(text) < 9:  # a column of booleans in training may come back as text
        text = pa.array([TRUTHS.get(word.lower(), word) for word in text.to_pylist()], pa.string())
    fits = matches(text, PATTERNS[DATE_STYLES[0] if style == EITHER_ORDER else style])
    values = np.full(len(text), np.nan)
    read = _read_dates if is_date(style) else _read_clock if style in CLOCK_STYLES else _read_numbers
    values[fits] = read(text.filter(fits), style)
    return values


def cast(cells: pa.Array | pa.ChunkedArray, style: str) -> np.ndarray | None:
    """The fast way, for bare numbers and ISO dates. None unless every cell is one of those, or null."""

    def read(part: pa.Array) -> np.ndarray:
        if is_date(style):
            zone = "UTC" if matches(part.drop_null()[:1], r":.*[-+Z]").any() else None
            return part.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
        if style == "decimal-comma":
            part = _with_marks_swapped(part)
        return part.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)

    try:
        read(cells[:64])  # Arrow is slow to fail on a long column
        return read(cells)
    except pa.ArrowInvalid:
        return None


def _with_marks_swapped(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if isinstance(text, pa.ChunkedArray):
        return pa.chunked_array([_with_marks_swapped(chunk) for chunk in text.chunks], text.type)
    validity, offsets, letters = text.buffers()
    swapped = pa.py_buffer(letters.to_pybytes().translate(_SWAP_MARKS))
    return pa.Array.from_buffers(text.type, len(text), [validity, offsets, swapped], offset=text.offset)


def _read_numbers(text: pa.Array, style: str) -> np.ndarray:
    sign = np.where(matches(text, rf"^[^\d]*(?:{_MINUS}|\()|{_LATE_MINUS}{_FOOTNOTE}$"), -1.0, 1.0)
    divisor = np.where(matches(text, "%"), 100.0, 1.0)
    if style == "decimal-comma":
        text = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    digits = pc.replace_substring_regex(text, r"^[^\d.]+|[^\d]+$|[,'\x{2019}\pZ]", "")
    digits = pc.if_else(pc.equal(digits, ""), "0", digits)
    return sign * digits.cast(pa.float64()).to_numpy() / divisor


def _read_clock(text: pa.Array, style: str) -> np.ndarray:
    parts = pc.extract_regex(text, PATTERNS[style])

    def has(name: str) -> np.ndarray:
        return matches(parts.field(name), ".")

    def number(name: str) -> np.ndarray:
        return pc.if_else(has(name), parts.field(name), "0").cast(pa.float64()).to_numpy()

    hours, rest = number("hours"), 60 * number("minutes") + number("seconds")
    if style == TIME_OF_DAY:
        return 3600 * np.where(has("am") | has("pm"), hours % 12 + 12 * has("pm"), hours) + rest
    days = number("days") + number("whole_days")
    return 86_400 * days + np.where(has("minus"), -1, 1) * (3600 * hours + rest)


def _read_dates(text: pa.Array, style: str) -> np.ndarray:
    order = r"\2/\1/" if style == "day-first" else r"\1/\2/"
    text = pc.replace_substring_regex(text, r"^(\d\d?)[-/.](\d\d?)[-/.]", order)
    # pandas would take GMT+1 for an hour behind. A name such as IST may mean several zones, and is ignored.
    text = pc.replace_substring_regex(text, r"(?:UTC|GMT)([-+]\d)|([\d Mm])[A-Z]{2,3}T$", r"\1\2")
    text = pc.replace_substring(text, "\N{NARROW NO-BREAK SPACE}", " ")
    dates = pd.to_datetime(text.to_pandas(), format="mixed", utc=True, errors="coerce")
    # pandas puts a year of two digits within 50 years of today, so a file's meaning would move.
    is_too_late = (dates.dt.year >= 2050) & ~matches(text, r"^[^:]*\d{4}")
    if is_too_late.any():
        dates = dates.mask(is_too_late, dates - pd.DateOffset(years=100))
    return seconds(dates)


def seconds(dates: pd.Series) -> np.ndarray:
    """Seconds since 1970, with NaN for gaps. A date with no time zone counts as UTC."""
    moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
