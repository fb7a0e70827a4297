"""What the text in a column's cells means: a gap, a number, a date or a word.

A *style* is one way of writing numbers or dates. A column has one style, which all its cells follow.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

BLANKS = ("", "?")
GAPS = (*BLANKS, "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N")
# Among words these may well be categories. Among numbers they can only be gaps.
_DASHES = ("-", "--", "\N{EN DASH}", "\N{EM DASH}")
_NUMBER_GAPS = (*GAPS, *_DASHES, "na", "Na", "n.a.", "N.A.", "NAN", "Null", "None", "none", "NaT", ".")

NUMBER_STYLES = ("decimal-point", "decimal-comma")
DATE_STYLES = ("month-first", "day-first")
EITHER_ORDER = "date"  # the style of dates such as 2024-01-31, which do not show which of those is meant

_SPACES = " \t\r\n\xa0\u2009\u202f\u200b\u3000\ufeff"
_TRUTHS = {"true": "1", "false": "0"}
# A point that cannot be a thousands separator, as it can in 1.234.
_SURELY_POINT = r"(?:^|[^\d])0?\.\d|\d{4}\.|\.(?:\d\d?|\d{4,})(?:$|[^\d])|\..*[eE]"
_MONEY = r"(?:(?:US|R|C|A)?\p{Sc}|USD|EUR|GBP|CHF)"
_MINUS = r"[-\x{2212}]"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _MONTH_NUMBER = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])"
_YEAR = r"(?:\d\d|\d{4})"
_TIME = r"(?:,?[T ]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?))?)?"


def _number_pattern(mark: str, grouping: str) -> str:
    separator = rf"[{grouping}'\x{{2019}}\pZ]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+|[1-9]\d?(?:{separator}\d\d)+{separator}\d{{3}})"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    amount = rf"(?:{_MONEY}\pZ*)?{digits}(?:\pZ*(?:%|{_MONEY}))?"
    money = rf"(?:{_MONEY}\pZ*)?"
    return rf"^(?:{money}(?:\+|{_MINUS})?{amount}|{money}\({amount}\)|{amount}{_MINUS})$"


def _date_pattern(ordered: str) -> str:
    year_first = rf"\d{{4}}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}"
    day = rf"{_DAY}(?:st|nd|rd|th|\.)?"
    named = rf"(?:[A-Z][a-z]+,? )?(?:{day}[- /]?{_MONTH},?[- /]?|{_MONTH} {day},? ){_YEAR}"
    return rf"^(?:(?:{year_first}|{named}|{ordered}){_TIME}|[12]\d{{3}}-(?:0[1-9]|1[0-2]))$"


_PATTERNS = {
    "decimal-point": _number_pattern(".", ","),
    "decimal-comma": _number_pattern(",", "."),
    "month-first": _date_pattern(rf"{_MONTH_NUMBER}[-/]{_DAY}[-/]{_YEAR}"),
    "day-first": _date_pattern(rf"{_DAY}[-/.]{_MONTH_NUMBER}[-/.]{_YEAR}"),
}


def spell(value: Any) -> str:
    """Write any cell as text, so that 1, 1.0 and " 1" are one category."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return "" if pd.isna(value) is True else str(value).strip()


def loosely(word: str) -> str:
    """A key shared by spellings of one word ("Yes", "yes") or of one plain number ("1", "1.0")."""
    whole, point, fraction = word.replace(",", ".").partition(".")
    if point and whole.lstrip("-").isdigit() and fraction in ("0", "00"):
        return whole
    return " ".join(unicodedata.normalize("NFKC", word).casefold().split())


def name_key(name: str) -> str:
    """A key shared by spellings of a column's name, such as "Sold At" and "sold_at"."""
    return re.sub(r"[ _]", "", loosely(name))


def is_date(style: str) -> bool:
    return style not in NUMBER_STYLES


def is_value(text: pa.Array) -> np.ndarray:
    """Mark the cells that are a number or a date in any style."""
    return _matches(text, "|".join(_PATTERNS.values()))


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


@dataclass
class Cells:
    """One column. `rows` names each cell's row in messages, and `missing` adds words for a gap."""

    name: Any
    raw: pa.Array | pa.ChunkedArray  # text, or any flat type of Parquet's
    rows: Any
    missing: Collection[str] = ()

    @classmethod
    def of(cls, name: Any, column: pd.Series) -> "Cells":
        codes, values = pd.factorize(column)
        words = pa.array([*map(spell, values.tolist()), ""], pa.string())
        return cls(name, words.take(np.where(codes < 0, len(values), codes)), column.index)

    @cached_property
    def text(self) -> pa.Array:
        """The cells without surrounding spaces."""
        text = self.raw.cast(pa.string()).fill_null("")
        if self.raw.type == pa.bool_():
            text = pc.utf8_capitalize(text)
        text = pc.utf8_trim(text, _SPACES)
        return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text

    def among(self, words: Collection[str]) -> np.ndarray:
        wanted = pa.array([*words, *self.missing], pa.string())
        return pc.is_in(self.text, wanted).to_numpy(zero_copy_only=False)

    def where(self, position: Any) -> str:
        position = int(position)
        return f"Row {self.rows[position]}, column {self.name!r}: {self.text[position].as_py()[:60]!r}"

    def is_typed(self) -> bool:
        return (
            pa.types.is_floating(self.raw.type)
            or pa.types.is_integer(self.raw.type)
            or pa.types.is_decimal(self.raw.type)
        )

    def is_padded_code(self) -> bool:
        """Whether the cells are whole numbers of which some, like 007, would lose their zeros."""
        padded = not self.is_typed() and _matches(self.text, r"^0\d+$").any()
        return bool(padded and (_matches(self.text, r"^\d+$") | self.gaps).all())

    def first_word_among_values(self) -> int | None:
        values = is_value(self.text)
        words = ~values & ~self.gaps
        return int(words.argmax()) if values.any() and words.any() else None

    @cached_property
    def gaps(self) -> np.ndarray:
        """The cells that are gaps, if this column holds numbers or dates."""
        return self.among(_NUMBER_GAPS) if self._clean is None else np.isnan(self._clean)

    @cached_property
    def _clean(self) -> np.ndarray | None:
        """The column as numbers if it needs no tidying at all, which is the usual and the fast case."""
        return (
            None if self.missing or not (self.is_typed() or self.raw.type == pa.string()) else _cast(self.raw)
        )

    @cached_property
    def _plain(self) -> np.ndarray | None:
        """The column as numbers if spaces and gaps are all that stand in the way."""
        return _cast(pc.if_else(self.gaps, None, self.text)) if self._clean is None else self._clean

    @cached_property
    def styles(self) -> tuple[str, ...]:
        """The styles that fit best: none for a column of words, two if the cells do not tell them apart."""
        if self._plain is not None:
            if (
                self.is_typed()
                or _matches(self.raw[:200].cast(pa.string()).fill_null(""), _SURELY_POINT).any()
            ):
                return NUMBER_STYLES[:1]
            pointed = self.text.filter(pc.match_substring(self.text, "."))
            return NUMBER_STYLES[: 1 if _matches(pointed, _SURELY_POINT).any() else 2]
        tally = self.text.filter(~self.gaps).value_counts()
        values, counts = tally.field("values"), tally.field("counts").to_numpy()
        fits = {style: _matches(values, pattern) for style, pattern in _PATTERNS.items()}
        scores = {style: counts[fit].sum() for style, fit in fits.items()}
        family = NUMBER_STYLES if max(scores, key=scores.__getitem__) in NUMBER_STYLES else DATE_STYLES
        fit = fits[family[0]] | fits[family[1]]
        best = tuple(style for style in family if scores[style] == max(scores.values()))
        return () if _are_words(counts[fit], counts[~fit]) else best

    def first_doubt(self, family: tuple[str, str]) -> int | None:
        """The position of the first cell that two styles both accept and read differently."""
        if self._plain is not None and not pc.any(pc.match_substring(self.text, ".")).as_py():
            return None
        one, other = (self._convert(style) for style in family)
        differ = np.flatnonzero(np.abs(one - other) > 0)
        return int(differ[0]) if len(differ) else None

    def _convert(self, style: str) -> np.ndarray:
        """Values, with NaN wherever a cell does not fit the style."""
        if self._plain is not None and (style == "decimal-point" or self.is_typed()):
            return self._plain
        coded = self.text.dictionary_encode()
        words = coded.dictionary
        if style in NUMBER_STYLES:  # a column of booleans in training may come back as text
            words = (
                pa.array([_TRUTHS.get(word.lower(), word) for word in words.to_pylist()], pa.string())
                if len(words) < 9
                else words
            )
        fits = _matches(words, _PATTERNS[DATE_STYLES[0] if style == EITHER_ORDER else style])
        values = np.full(len(fits), np.nan)
        values[fits] = (_to_numbers if style in NUMBER_STYLES else _to_seconds)(words.filter(fits), style)
        return np.where(self.gaps, np.nan, values[coded.indices.to_numpy()])

    def parse(self, style: str) -> np.ndarray:
        """Return float64 values with NaN for gaps. Dates are seconds since 1970, in UTC."""
        values = self._convert(style)
        if self._plain is None:
            self._refuse_mixed_percentages(values)
        stray = np.flatnonzero(~np.isfinite(values) & ~self.gaps)
        if len(stray):
            kind = "a finite number" if style in NUMBER_STYLES else "a date"
            others = f" (nor are {len(stray) - 1} more cells)" if len(stray) > 1 else ""
            raise ValueError(
                f"{self.where(stray[0])} is not {kind} like the rest of its column{others}. Correct it, call "
                "it a gap with --missing, or name the column in --categorical or --drop when training."
            )
        return values

    def _refuse_mixed_percentages(self, values: np.ndarray) -> None:
        percent = pc.match_substring(self.text, "%").to_numpy(zero_copy_only=False)
        bare = np.flatnonzero(~percent & (np.abs(values) > 1))
        if percent.any() and len(bare):
            raise ValueError(f"{self.where(bare[0])} has no % sign, while others do. Write them all alike.")


def _cast(cells: pa.Array | pa.ChunkedArray) -> np.ndarray | None:
    try:
        cells[:64].cast(pa.float64(), safe=False)  # Arrow is slow to fail on a long column
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _are_words(numbers: np.ndarray, words: np.ndarray) -> bool:
    """Tell categories from numbers with stray words, given how often each distinct cell occurs."""
    if not len(words):
        return False
    rows = numbers.sum() + words.sum()
    mostly_words = words.sum() >= numbers.sum() and len(numbers) < 5 * len(words)
    codes = len(words) > max(10, 0.1 * len(numbers))  # such as 3101, A/5 2117, PC 175
    scale = len(numbers) <= 12 and words.min() >= max(3, 0.02 * rows)  # such as 2, 3, 4, 5more
    return bool(mostly_words or codes or scale)


def _to_numbers(text: pa.Array, style: str) -> np.ndarray:
    sign = np.where(_matches(text, rf"^[^\d]*(?:{_MINUS}|\()|{_MINUS}$"), -1.0, 1.0)
    divisor = np.where(_matches(text, "%"), 100.0, 1.0)
    if style == "decimal-comma":
        text = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    digits = pc.replace_substring_regex(text, r"^[^\d.]+|[^\d]+$|[,'\x{2019}\pZ]", "")
    return sign * digits.cast(pa.float64()).to_numpy() / divisor


def _to_seconds(text: pa.Array, style: str) -> np.ndarray:
    order = r"\2/\1/" if style == "day-first" else r"\1/\2/"
    text = pc.replace_substring_regex(text, r"^(\d\d?)[-/.](\d\d?)[-/.]", order)
    return seconds(pd.to_datetime(text.to_pandas(), format="mixed", utc=True, errors="coerce"))


def seconds(dates: pd.Series) -> np.ndarray:
    """Seconds since 1970, with NaN for gaps. A date with no time zone counts as UTC."""
    moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
