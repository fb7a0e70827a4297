"""What `scaling="auto"` makes of each number: its scale and clip, and its logarithm, ramps and waves.

The constants were chosen on the TUNING tables of benchmarks/.
"""

import enum
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gradless.data.inputs.scaling import INPUT_LIMIT, Columns, Scaler
from gradless.data.inputs.shapes import Logs, Ramps, Waves, signed_log
from gradless.data.inputs.strays import are_followed, fences
from gradless.data.inputs.targets import n_target_columns, target_columns
from gradless.data.meaning.identifiers import is_whole
from gradless.data.meaning.styles import TIME_OF_DAY, is_date

DAY = 86_400
WEEK, YEAR = 7 * DAY, 31_556_952

_SAMPLE_CELLS, _SAMPLE_ROWS = 2**20, (2048, 8192)
_MARGIN = 0.25  # of its range: how far past its training values a number is still followed
_HEAVY_TAILS = 6  # kurtosis
_CLEAR_GAIN = 10  # in rows times R2, which is about 1 by chance
_MOST_RAMPS = 24  # for one number
_MOST_RAMP_CELLS = 4_000_000
_DATE_RAMPS = 3  # times as many as another number's, since what changes with time often changes fast
_LAST_RAMP = 1 / 6  # of the rows: the future keeps the level that these had, so they must not be few


class Detail(enum.IntEnum):
    """How much `scaling="auto"` does. Each adds to the one before."""

    CLIPS = 0  # and effects for rare categories
    LINEAR = 1  # waves for dates; any other number is still a straight line
    LOGS = 2
    RAMPS = 3


class Shapes(NamedTuple):
    scaler: Scaler
    logs: Logs
    ramps: Ramps
    waves: Waves


class _Scale(NamedTuple):
    """One number's fields of a `Scaler`, and of `Logs` if it has a logarithm."""

    offset: float
    scale: float
    fill: float
    lower: float
    upper: float
    log: tuple[float, float] | None = None


def fit_shapes(
    columns: Columns,
    styles: Sequence[str],
    scaler: Scaler,
    target: np.ndarray,
    detail: Detail,
    weights: np.ndarray | None,
) -> Shapes:
    """Refine a standard `scaler`. A long table is judged by a sample of its rows."""
    n_rows, size = len(target), np.clip(_SAMPLE_CELLS // max(len(styles), 1), *_SAMPLE_ROWS)
    rows = _sample(n_rows, size, weights)
    fields, targets = np.zeros((5, len(styles))), target_columns(target[rows], n_target_columns(target))
    fields[2] = scaler.fill
    logs, waves, curved = [], [], {}
    for number in np.flatnonzero(scaler.scale).tolist():  # a constant stays at 0
        values, style = np.asarray(columns[number][rows], np.float64), styles[number]
        present = ~np.isnan(values)
        values = values[present]
        ordered = np.sort(np.append(values, (scaler.low[number], scaler.high[number])))
        may_bend = detail >= Detail.LOGS and not is_date(style)
        ends = fences(ordered)
        if ends != (ordered[0], ordered[-1]) and target.dtype.kind == "f":
            is_far = (values < ends[0]) | (values > ends[1])
            if are_followed(values[is_far], target[rows][present][is_far]):
                ends = float(ordered[0]), float(ordered[-1])
        scale = _scale(values, ordered, ends, targets[present] if may_bend else None, is_date(style))
        fields[:, number] = scale[:5]
        if scale.log:
            logs.append((number, *scale.log))
        if detail >= Detail.LINEAR and (is_date(style) or style == TIME_OF_DAY):
            waves += [(number, *wave) for wave in _waves(np.unique(ordered), is_date(style))]
        if detail >= Detail.RAMPS and not _is_binary(ordered):
            curved[number] = ordered[1:-1], scale
    count = _ramps_for_each(n_rows, len(curved))
    ramps = [
        (number, *ramp)
        for number, (values, scale) in curved.items()
        for ramp in _ramps(values, scale, count, is_date(styles[number]))
    ]
    scaler = scaler._replace(**dict(zip(_Scale._fields, fields, strict=False)))
    return Shapes(scaler, Logs(*_arrays(logs)), Ramps(*_arrays(ramps)), Waves(*_arrays(waves)))


def _sample(n_rows: int, size: int, weights: np.ndarray | None) -> Any:
    """At most `size` rows, of a table in which each is repeated as often as a whole-number weight says."""
    ends = None
    if weights is not None and is_whole(weights) and weights.sum() < 2**53:
        ends = weights.cumsum()
        n_rows = int(ends[-1])
    if n_rows <= size:
        return slice(None) if ends is None else ends.searchsorted(np.arange(n_rows), "right")
    rows = np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
    return rows if ends is None else ends.searchsorted(rows, "right")


def with_wider_clips(scaler: Scaler, seen: Scaler, columns: Columns) -> Scaler:
    """With clips that take in further training `columns`, whose ranges `seen` has, but for their strays."""
    low, high, lower, upper = (each.copy() for each in (scaler.low, scaler.high, scaler.lower, scaler.upper))
    is_clipped = (scaler.scale > 0) & (upper < INPUT_LIMIT)
    goes_beyond = (seen.scale > 0) & ((seen.low < low) | (seen.high > high))
    for number in np.flatnonzero(is_clipped & goes_beyond).tolist():
        values = np.asarray(columns[number], np.float64)
        least, most = fences(np.sort(values[~np.isnan(values)]))
        low[number], high[number] = min(low[number], least), max(high[number], most)
        with np.errstate(over="ignore"):
            ends = (np.array([least, most]) - scaler.offset[number]) * scaler.scale[number]
        ends = ends.clip(-INPUT_LIMIT, INPUT_LIMIT)
        lower[number], upper[number] = min(lower[number], ends[0]), max(upper[number], ends[1])
    return scaler._replace(low=low, high=high, lower=lower, upper=upper)


def _is_binary(ordered: np.ndarray) -> bool:
    return bool(ordered[ordered.searchsorted(ordered[0], "right")] == ordered[-1])


def _scale(
    values: np.ndarray,
    ordered: np.ndarray,
    ends: tuple[float, float],
    targets: np.ndarray | None,
    is_time: bool,
) -> _Scale:
    """Given `targets`, heavy tails get a logarithm, unless they clearly predict better without."""
    low, high = ends
    if len(values) == 0 or ordered[1] == ordered[-2]:  # the sample missed what little varies
        values, targets = np.append(values, (low, high)), None
    # The work is done on [0, 1], where neither a large offset nor a large range costs precision.
    half_range = high / 2 - low / 2
    unit = (np.clip(values, low, high) / 2 - low / 2) / half_range
    centre = mean = float(unit.mean())
    deviations = unit - mean
    squares = deviations * deviations
    spread = math.sqrt(squares.mean()) or 1.0
    middle, margin, log = float(np.partition(unit, len(unit) // 2)[len(unit) // 2]), _MARGIN, None
    if _is_binary(ordered):  # as a category would be: standardised, a rare mark would be a large input
        middle, spread, margin = mean, 1.0, 0.0
    elif is_time:
        margin = 0.0
    elif targets is not None and squares @ squares > _HEAVY_TAILS * len(unit) * spread**4:
        distances = np.abs(unit - middle)
        width = max(float(np.median(distances[distances > 0])), 1e-9)
        logs = signed_log((unit - middle) / width)
        if _fit(deviations, targets) > _fit(logs, targets) + _CLEAR_GAIN:
            margin = 1.0  # such tails often pass their record, and the target has been seen to follow
        else:
            centre, spread, log = middle, width, (float(logs.mean()), 1 / float(logs.std()))
    below, above = margin * (low == ordered[0]), margin * (high == ordered[-1])
    offset, fill = (low + share * half_range + share * half_range for share in (centre, middle))
    lower, upper = (-below - centre) / spread, (1 + above - centre) / spread
    return _Scale(offset, min(0.5 / spread / half_range, 1e308), fill, lower, upper, log)


def _fit(values: np.ndarray, targets: np.ndarray) -> float:
    """Rows times the R2 of a straight line."""
    centred = values - values.mean()
    explained = np.square(centred @ targets).sum() / (centred @ centred)
    return float(len(values) * explained / (np.square(targets).sum() or 1))


def _waves(distinct: np.ndarray, has_days: bool) -> Iterator[tuple[float, float]]:
    """Periods and phases, for each cycle that the rows go round. Three pairs tell seven days apart."""
    span = distinct[-1] - distinct[0]
    for cycle, harmonics, least_span in (YEAR, 2, 0.9 * YEAR), (WEEK, 3, 2 * WEEK), (DAY, 2, 2 * DAY):
        if (span >= least_span if has_days else cycle == DAY) and np.ptp(distinct % cycle) > 0:
            # Dates a month apart fall on every weekday, and say nothing about any.
            if cycle == WEEK and np.diff(distinct).min() >= WEEK:
                continue
            for harmonic in range(1, harmonics + 1):
                yield from ((cycle / harmonic, phase) for phase in (0.0, 0.25))


def _ramps_for_each(n_rows: int, n_numbers: int) -> int:
    supported = 0.8 * math.sqrt(n_rows / max(n_numbers, 1))
    return int(min(supported, _MOST_RAMPS, _MOST_RAMP_CELLS / (n_rows * max(n_numbers, 1))))


def _ramps(ordered: np.ndarray, scale: _Scale, count: int, is_time: bool) -> Iterator[tuple[float, ...]]:
    """Centred ramps between quantiles, which together rise as far whatever their number."""
    with np.errstate(over="ignore"):
        scaled = np.clip((ordered - scale.offset) * scale.scale, scale.lower, scale.upper)
    if scale.log and scaled.std() > 0:  # the straight line that the logarithm replaced
        yield scaled.mean(), 1 / scaled.std(), -INPUT_LIMIT, INPUT_LIMIT
    knots = np.unique(scaled)
    if count < 2 or len(knots) < 3:
        return
    if len(knots) > count + 1:
        shares = np.linspace(0, 1, count + 1)
        if is_time:
            shares = np.append(np.linspace(0, 1 - _LAST_RAMP, min(_DATE_RAMPS * count, _MOST_RAMPS)), 1)
        quantiles = np.unique(scaled[np.rint(shares * (len(scaled) - 1)).astype(np.intp)])
        knots = quantiles if len(quantiles) > 2 else knots[[0, len(knots) // 2, -1]]
    height = math.sqrt(4 / np.clip(len(knots) - 1, 4, max(count, 4)))
    starts, widths = knots[:-1], np.maximum(np.diff(knots), 1e-5 * np.maximum(np.abs(knots[1:]), 1))
    means = np.clip((scaled - starts[:, None]) / widths[:, None], 0, 1).mean(axis=1)
    yield from zip(
        starts + means * widths, height / widths, -means * height, (1 - means) * height, strict=True
    )


def _arrays(records: Sequence[tuple[float, ...]]) -> list[np.ndarray]:
    return [np.array(field) for field in zip(*records, strict=True)]
