"""What a column's cells mean: gaps, numbers, dates, times or words."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gradless.data.meaning import typed
from gradless.data.meaning.styles import (
    CLOCK_STYLES,
    CURRENCY_SIGNS,
    DATE_STYLES,
    EITHER_ORDER,
    MONEY,
    NUMBER_STYLES,
    PATTERNS,
    TRUTHS,
    WITH_UNIT,
    cast,
    convert,
    family_of,
    is_date,
    is_value,
    matches,
)
from gradless.data.meaning.typed import Values

BLANKS = ("", "?")
GAPS = (*BLANKS, "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N")
# Among words these may well be categories. Among numbers they can only be gaps.
_FILLERS = tuple(mark * times for mark in "-*.\N{EN DASH}\N{EM DASH}" for times in range(1, 13))
_FAILED_FORMULAS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")  # empty in a workbook too
_GAP_WORDS = ("na", "Na", "n.a.", "N.A.", "NAN", "Null", "None", "none", "NaT")
_NUMBER_GAPS = (*GAPS, *_FILLERS, *_FAILED_FORMULAS, *_GAP_WORDS)

_SPACES = "\0 \t\r\n\xa0\u2009\u202f\u200b\u3000\ufeff"


def loosely(word: str) -> str:
    """A key shared by spellings of one word ("Yes", "yes") or of one plain number ("1", "1.0")."""
    whole, point, fraction = word.replace(",", ".").partition(".")
    if point and whole.lstrip("-").isdigit() and fraction in ("0", "00"):
        return whole
    return " ".join(unicodedata.normalize("NFKC", word).casefold().split())


def name_key(name: str) -> str:
    """A key shared by spellings of a column's name, such as "Sold At" and "sold_at"."""
    return re.sub(r"[ _]", "", loosely(name))


@dataclass
class Cells:
    """One column. `rows` names each cell's row in messages, and `missing` adds words for a gap.

    Its values come the quickest way that works: from the source's own types (`_given`), by Arrow's cast of
    bare numbers and ISO dates (`_cast_as_is`, `_cast_tidied`), or by the patterns of styles.py.
    """

    name: Any
    raw: pa.Array | pa.ChunkedArray  # text, or one of the forms in typed.py
    rows: Any
    missing: Collection[str] = ()

    @classmethod
    def of(cls, name: Any, column: pd.Series) -> "Cells":
        return cls(name, typed.from_pandas(column), column.index)

    @cached_property
    def text(self) -> pa.Array:
        """The cells as they are written, without surrounding spaces."""
        return _trim(typed.text_of(self.raw))

    @cached_property
    def _head(self) -> pa.Array:
        """The first rows' text, which settles most questions."""
        return _trim(typed.text_of(self.raw[:200]))

    @cached_property
    def _coded(self) -> pa.DictionaryArray:
        return self.text.dictionary_encode()

    @property
    def _distinct(self) -> pa.Array:
        return self._coded.dictionary

    def among(self, words: Collection[str]) -> np.ndarray:
        wanted = pa.array([*words, *self.missing], pa.string())
        return pc.is_in(self.text, wanted).to_numpy(zero_copy_only=False)

    def where(self, position: Any) -> str:
        position = int(position)
        return f"Row {self.rows[position]}, column {self.name!r}: {self.text[position].as_py()[:60]!r}"

    def words(self, known: Collection[str] = ()) -> pd.Series:
        """As `labels`, but short codes such as the genotypes Aa and aa may differ by case alone.

        `known` holds a saved model's words, which may spell a float or a date as Arrow does.
        """
        return self._categories(_key_of_word, known)

    @cached_property
    def labels(self) -> pd.Series:
        """Categories, each in its commonest spelling. Only blanks, ? and `missing` words are gaps."""
        return self._categories(loosely)

    def _categories(self, key_of: Callable[[str], str], known: Collection[str] = ()) -> pd.Series:
        words, codes = self._distinct.to_pylist(), self._coded.indices.to_numpy()
        if pa.types.is_floating(self.raw.type) or pa.types.is_temporal(self.raw.type):
            firsts = np.unique(codes, return_index=True)[1]
            ours, kept = typed.spell_all(self.raw.take(firsts).to_pandas()), set(known)
            words = [arrows if arrows in kept else word for arrows, word in zip(words, ours, strict=True)]
        keys = list(map(key_of, words))
        spelling: dict[str, str] = {}
        for code in np.argsort(-np.bincount(codes, minlength=len(words)), kind="stable").tolist():
            spelling.setdefault(keys[code], words[code])
        levels = pd.Index(sorted(set(spelling.values()) - {*BLANKS, *self.missing}), dtype=object)
        recode = levels.get_indexer(pd.Index([spelling[key] for key in keys], dtype=object))
        return pd.Series(pd.Categorical.from_codes(recode[codes], levels), name=self.name)

    def has_at_most(self, count: int) -> bool:
        """Whether there are so few distinct values."""
        if len(self._head.filter(~self.gaps[:200]).unique()) > count:
            return False
        return bool((~Cells(self.name, self._distinct, (), self.missing).gaps).sum() <= count)

    def is_boolean(self) -> bool:
        words = set(self._distinct[:30].to_pylist()) - {*GAPS, *self.missing}
        return 0 < len(words) < 9 and all(word.lower() in TRUTHS for word in words)

    def is_padded_code(self) -> bool:
        """Whether the cells are whole numbers of which some, like 007, would lose their zeros."""
        if self.is_typed or not (matches(self._head, r"^\d+$") | self.gaps[:200]).all():
            return False
        padded = matches(self._distinct, r"^0\d+$").any()
        return bool(padded and (matches(self.text, r"^\d+$") | self.gaps).all())

    def first_word_among_values(self) -> int | None:
        if pa.types.is_dictionary(self.raw.type):
            return None
        if not (values := is_value(self._distinct)).any():
            return None
        words = ~values[self._coded.indices.to_numpy()] & ~self.gaps
        return int(words.argmax()) if words.any() else None

    @cached_property
    def gaps(self) -> np.ndarray:
        """The cells that are gaps, if this column holds values."""
        return np.isnan(self._cast_as_is.numbers) if self._cast_as_is else self.among(_NUMBER_GAPS)

    @cached_property
    def is_typed(self) -> bool:
        """Whether the source itself gave every value, so that no text has to be read."""
        if self._given is None:
            return False
        return not self._may_mix or bool(self.gaps[np.isnan(self._given.numbers)].all())

    @property
    def _may_mix(self) -> bool:
        """Whether values may stand among text, as in a workbook."""
        return bool(pa.types.is_struct(self.raw.type))

    @cached_property
    def _given(self) -> Values | None:
        return typed.values_of(self.raw)

    @cached_property
    def _cast_as_is(self) -> Values | None:
        """The values, if the cells need no tidying at all: the usual case, and the fastest."""
        if self.missing or (self._may_mix and (not self._given or np.isnan(self._given.numbers).any())):
            return None
        return _try_casts(self.raw) if self.raw.type == pa.string() else self._given

    @cached_property
    def _cast_tidied(self) -> Values | None:
        """The values, if no more than spaces and gaps stand in the way."""
        if self._cast_as_is:
            return self._cast_as_is
        if not self._given:
            return _try_casts(pc.if_else(self.gaps, None, self.text))
        style, numbers = self._given
        return Values(style, np.where(self.gaps, np.nan, numbers)) if self.is_typed else None

    @cached_property
    def styles(self) -> tuple[str, ...]:
        """The styles that fit best: none for a column of words, two if the cells do not tell them apart."""
        if pa.types.is_dictionary(self.raw.type):
            return ()  # the source declares categories
        if self._cast_tidied is None:
            return self._voted_styles() or self._styles_with_unit()
        style, values = self._cast_tidied
        if self._are_long_codes(values) or (self.gaps.all() and not self.among(GAPS).all()):
            return ()
        if self.is_typed:
            return (style,)
        if is_date(style):
            return DATE_STYLES
        return (style,) if self._shows_decimal_mark(style) else NUMBER_STYLES

    def _are_long_codes(self, values: np.ndarray) -> bool:
        """Whether whole numbers are so long that float64 would make different ones equal."""
        if not (np.abs(values[:200]) >= 2**53).any():
            return False
        codes = self.text.filter(~self.gaps).unique()
        return bool(matches(codes, r"^-?\d+$").all()) and len(codes) > len(np.unique(values[~self.gaps]))

    def _shows_decimal_mark(self, style: str) -> bool:
        """Whether some cell, such as 1.25 and unlike 1.250, fits this style alone."""
        mark = "." if style == "decimal-point" else ","

        def shows(text: pa.Array) -> bool:
            marked = text.filter(pc.and_(pc.match_substring(text, mark), ~self.gaps[: len(text)]))
            return len(marked) > 0 and not matches(marked, r"^[-+]?[1-9]\d?\d?[.,]\d\d\d$").all()

        return shows(self._head) or ((mark == "," or self._has_points) and shows(self.text))

    @cached_property
    def _has_points(self) -> bool:
        return bool(pc.any(pc.match_substring(typed.text_of(self.raw), ".")).as_py())

    def _voted_styles(self) -> tuple[str, ...]:
        """The styles that most cells fit, unless so many fit none that the column holds words."""
        is_text = np.isnan(self._given.numbers) if self._given else np.ones(len(self.raw), bool)
        text = self.text.filter(~self.gaps & is_text)
        if not self._given and not is_value(text[:: len(text) // 2000 + 1], PATTERNS).any():
            return ()
        cells, counts = _tally(text)
        fits = {style: matches(cells, pattern) for style, pattern in PATTERNS.items()}
        votes = {style: counts[fit].sum() for style, fit in fits.items()}
        family = family_of(self._given.style if self._given else max(votes, key=votes.__getitem__))
        fit = fits[family[0]] | fits[family[1]]
        typed_counts = _tally(self.text.filter(~is_text))[1]
        if _are_words(np.concatenate([counts[fit], typed_counts]), counts[~fit]):
            return ()
        best = tuple(style for style in family if votes[style] == max(map(votes.__getitem__, family)))
        return best[:1] if family == CLOCK_STYLES else best  # 14:10 is a time of day if it can be

    def _styles_with_unit(self) -> tuple[str, ...]:
        """The styles of numbers that all have one unit, such as 850 kg."""
        first = next(filter(None, map(WITH_UNIT.fullmatch, self._distinct[:200].to_pylist())), None)
        if not first:
            return ()
        unit = first["unit"]
        bare = self.without(unit)
        had_unit = pc.not_equal(bare.text, self.text).to_numpy(zero_copy_only=False) | self.among(["0"])
        if not (had_unit & is_value(bare.text, NUMBER_STYLES) | self.gaps).all() or bare.is_padded_code():
            return ()
        return tuple(f"{style} {unit}" for style in bare.styles)

    def without(self, unit: str) -> "Cells":
        """The same cells, with this unit taken off."""
        if not unit or self.is_typed:
            return self
        word = re.fullmatch(r"([a-z]{3,}?)s?", unit)  # 1 year and 2 years, but not m and ms
        written = f"{word[1]}s?" if word else rf"\Q{unit}\E"
        bare = pc.replace_substring_regex(self.text, rf"(\d)\pZ?{written}$", r"\1")
        return replace(self, raw=typed.with_text(self.raw, bare))

    def first_doubt(self, family: tuple[str, str]) -> int | None:
        """The position of the first cell that two styles both accept and read differently."""
        one, other = (self.convert(style) for style in family)
        if one is other:
            return None
        differ = np.flatnonzero((one < other) | (one > other))  # unlike !=, false for NaN
        return int(differ[0]) if len(differ) else None

    def convert(self, style: str) -> np.ndarray:
        """Values, with NaN wherever a cell does not fit the style."""
        if self._cast_tidied and self._reads_alike(self._cast_tidied.style, style):
            return self._cast_tidied.numbers
        values = convert(self._distinct, style)[self._coded.indices.to_numpy()]
        if self._given and is_date(self._given.style) == is_date(style):
            values = np.where(np.isnan(self._given.numbers), values, self._given.numbers)
        return np.where(self.gaps, np.nan, values)

    def _reads_alike(self, found: str, style: str) -> bool:
        if self.is_typed or is_date(found):
            return is_date(found) == is_date(style)
        if found == "decimal-point" and style in ("decimal-comma", "duration"):
            return style == "duration" or not self._has_points
        return found == style

    def parse(self, style: str) -> np.ndarray:
        """Return float64 values with NaN for gaps. Dates are seconds since 1970 in UTC, and times seconds."""
        style, _, unit = style.partition(" ")
        values = self.without(unit).convert(style)
        if not self._cast_tidied:
            self._refuse_mixed_percentages(values)
            self._refuse_mixed_currencies()
        stray = np.flatnonzero(~np.isfinite(values) & ~self.gaps)
        if len(stray):
            kind = "a date" if is_date(style) else "a time" if style in CLOCK_STYLES else "a finite number"
            kind += f" of {unit}" if unit else ""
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

    def _refuse_mixed_currencies(self) -> None:
        signs = pc.extract_regex(self._distinct, f"(?P<sign>{MONEY})").drop_null().field("sign").unique()
        written = signs.to_pylist()
        if len({CURRENCY_SIGNS.get(sign, sign) for sign in written}) > 1:
            raise ValueError(
                f"Column {self.name!r} mixes currencies: {', '.join(written)}. "
                "Write all its cells in one, or drop the column."
            )

    def may_lead_with_years(self) -> bool:
        """Whether dates such as 24-01-31 end in what runs like a day, and begin with what hardly varies."""
        parts = pc.extract_regex(self._distinct, r"^(?P<first>\d\d)[-/.]\d\d?[-/.](?P<last>\d\d)\b")
        first, last = (parts.drop_null().field(name).unique().to_pylist() for name in ("first", "last"))
        runs_like_days = len(last) >= 12 and "00" not in last and "28" <= max(last) <= "31"
        return runs_like_days and len(first) < len(last) / 2


def _key_of_word(word: str) -> str:
    return loosely(word) if len(word) > 2 or word.lower() == "no" else word


def _trim(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    text = pc.utf8_trim(cells.fill_null(""), _SPACES)
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _tally(text: pa.Array) -> tuple[pa.Array, np.ndarray]:
    tally = text.value_counts()
    return tally.field("values"), tally.field("counts").to_numpy()


def _try_casts(cells: pa.Array | pa.ChunkedArray) -> Values | None:
    for style in (*NUMBER_STYLES, EITHER_ORDER):
        if (numbers := cast(cells, style)) is not None:
            return Values(style, numbers)
    return None


def _are_words(numbers: np.ndarray, words: np.ndarray) -> bool:
    """Tell categories from numbers with stray words, given how often each distinct cell occurs."""
    if not len(words):
        return False
    rows = numbers.sum() + words.sum()
    mostly_words = words.sum() >= numbers.sum() and len(numbers) < 5 * len(words)
    codes = len(words) > max(10, 0.1 * len(numbers))  # such as 3101, A/5 2117, PC 175
    scale = len(numbers) <= 12 and words.max() >= max(3, 0.02 * rows)  # such as 2, 3, 4, 5more
    return bool(mostly_words or codes or scale)
