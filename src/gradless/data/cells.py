"""What the text in a column's cells means: a gap, a number, a date or a word.

A *style* is one way of writing numbers or dates. A column has one style, which all its cells follow.
"""

from collections.abc import Collection, Sequence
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
    return " ".join(word.casefold().split())


def is_value(text: pa.Array) -> np.ndarray:
    """Mark the cells that are a number or a date in any style."""
    return _matches(text, "|".join(_PATTERNS.values()))


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


@dataclass
class Cells:
    """One column of trimmed text. `rows` names each cell's row in messages; `missing` adds gap words."""

    name: Any
    text: pa.Array
    rows: Sequence[Any]
    missing: Collection[str] = ()

    @classmethod
    def of(cls, name: Any, column: pd.Series) -> "Cells":
        codes, values = pd.factorize(column)
        words = pa.array([*map(spell, values.tolist()), ""], pa.string())
        return cls(name, words.take(np.where(codes < 0, len(values), codes)), column.index)

    def among(self, words: Collection[str]) -> np.ndarray:
        wanted = pa.array([*words, *self.missing], self.text.type)
        return pc.is_in(self.text, wanted).to_numpy(zero_copy_only=False)

    def where(self, position: Any) -> str:
        position = int(position)
        return f"Row {self.rows[position]}, column {self.name!r}: {self.text[position].as_py()[:60]!r}"

    @cached_property
    def gaps(self) -> np.ndarray:
        """The cells that are gaps, if this column holds numbers or dates."""
        return self.among(_NUMBER_GAPS)

    @cached_property
    def _plain(self) -> np.ndarray | None:
        """The column as numbers if it needs no interpretation, which is the usual and the fast case."""
        text = pc.if_else(self.gaps, None, self.text) if self.gaps.any() else self.text
        try:
            text[:64].cast(pa.float64())  # Arrow is slow to fail on a long column
            return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None

    @cached_property
    def styles(self) -> tuple[str, ...]:
        """The styles that fit best: none for a column of words, two if the cells do not tell them apart."""
        if self._plain is not None:
            pointed = self.text.filter(pc.and_(pc.match_substring(self.text, "."), ~self.gaps))
            grouped = all(
                _matches(part, _PATTERNS["decimal-comma"]).all() for part in (pointed[:64], pointed)
            )
            return NUMBER_STYLES if grouped else NUMBER_STYLES[:1]
        tally = self.text.filter(~self.gaps).value_counts()
        values, counts = tally.field("values"), tally.field("counts").to_numpy()
        fits = {style: _matches(values, pattern) for style, pattern in _PATTERNS.items()}
        scores = {style: counts[fit].sum() for style, fit in fits.items()}
        best = tuple(style for style in scores if scores[style] == max(scores.values()))
        family = NUMBER_STYLES if best[0] in NUMBER_STYLES else DATE_STYLES
        fit = fits[family[0]] | fits[family[1]]
        return () if _are_words(counts[fit], counts[~fit]) else tuple(s for s in best if s in family)

    def first_doubt(self) -> int | None:
        """The position of the first cell that the two best styles read differently, if there is one."""
        if len(self.styles) < 2 or not _matches(self.text.filter(~self.gaps), r"[.,]|^\d\d?[-/]").any():
            return None
        one, other = (self.parse(style) for style in self.styles)
        differ = np.flatnonzero((one != other) & ~self.gaps)
        return int(differ[0]) if len(differ) else None

    def parse(self, style: str) -> np.ndarray:
        """Return float64 values with NaN for gaps. Dates are seconds since 1970, in UTC."""
        if style == "decimal-point" and self._plain is not None:
            values = self._plain
        else:
            coded = self.text.dictionary_encode()
            fits = _matches(coded.dictionary, _PATTERNS[style])
            convert = _to_numbers if style in NUMBER_STYLES else _to_seconds
            values = np.full(len(fits), np.nan)
            values[fits] = convert(coded.dictionary.filter(fits), style)
            values = np.where(self.gaps, np.nan, values[coded.indices.to_numpy()])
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
