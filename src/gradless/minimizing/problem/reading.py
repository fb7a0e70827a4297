"""Checking the start, the bounds and the variables that the user gave."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds

from gradless.minimizing.evaluating.call import without_tensors
from gradless.minimizing.problem.kinds import Choice, Integer, Real
from gradless.minimizing.problem.scale import first_steps
from gradless.minimizing.problem.variables import Flags, Variables
from gradless.search.objective import Points
from gradless.search.space import FAR, Vector

TYPED_BACK = 1e-6  # relative: a point that went through a spreadsheet or float32 is still the same point


def read_variables(x0: Any, bounds: Any, integrality: Any = None, named: Any = None) -> Variables:
    """The start defaults to the centre, and is moved inside the bounds."""
    if named is not None:
        if bounds is not None or integrality is not None:
            raise ValueError("Named variables carry their own ranges, so leave out bounds and integrality.")
        return _read_named(named, x0)
    if x0 is None and bounds is None:
        raise ValueError("Give a start x0, bounds, or both; or name the variables.")
    start = None if x0 is None else _read_start(x0)
    lower, upper = _read_bounds(Bounds() if bounds is None else bounds, start)
    is_whole = _read_integrality(integrality, len(lower))
    return _assembled(start, lower, upper, is_whole, np.zeros(len(lower), np.bool_))


def read_points(variables: Variables, points: Any) -> Points:
    """The numbers of points in the user's form, which must be points of the search."""
    size, names = len(variables.start), variables.names
    if names is not None:
        rows = points.to_dict("records") if hasattr(points, "to_dict") else points
        rows = [rows] if isinstance(rows, Mapping) else rows
        points = [_numbers_of(row, names, variables.choices or {}) for row in rows]
    try:
        numbers = np.array(points, np.float64, ndmin=1 if size == 1 else 2)
    except (TypeError, ValueError):
        raise ValueError(f"points must be rows of {size} numbers.") from None
    if numbers.size and numbers.shape[1:] != (size,) and not (size == 1 and numbers.ndim == 1):
        raise ValueError(f"points must be rows of {size} numbers, but their shape is {numbers.shape}.")
    numbers = numbers.reshape(-1, size) + 0.0
    inside = np.clip(numbers, variables.lower, variables.upper)
    is_inside = np.abs(numbers - inside) <= TYPED_BACK * np.abs(inside) * ~variables.is_whole
    is_fraction = variables.is_whole & (numbers % 1 != 0)
    for is_wrong, fault in (~is_inside, "outside its bounds"), (is_fraction, "not whole"):
        if is_wrong.any():
            row, i = np.argwhere(is_wrong)[0]
            found = f"variable {_label(names, i)} is {numbers[row, i]}"
            raise ValueError(f"In point {row}, {found}, which is {fault}.")
    return inside


def _read_named(named: Any, x0: Any) -> Variables:
    if not isinstance(named, Mapping) or not named or not all(isinstance(name, str) for name in named):
        raise ValueError(
            'variables must be a dictionary such as {"rate": Real(0, 1), "teeth": Integer(12, 60)}.'
        )
    names, ranges, choices = tuple(named), [], {}
    for i, (name, kind) in enumerate(named.items()):
        if isinstance(kind, Choice):
            choices[i], kind = kind.values, Integer(0, len(kind.values) - 1)
        elif not isinstance(kind, Real):
            raise ValueError(f"Variable {name!r} must be a Real, an Integer or a Choice, not {kind!r}.")
        ranges.append(kind)
    lower, upper = np.clip(np.array([(kind.low, kind.high) for kind in ranges], np.float64).T, -FAR, FAR)
    is_whole = np.array([isinstance(kind, Integer) for kind in ranges])
    is_log = np.array([bool(kind.log) for kind in ranges])
    start = None if x0 is None else _read_start(_numbers_of(x0, names, choices))
    return _assembled(start, lower, upper, is_whole, is_log, names, choices)


def _numbers_of(point: Any, names: Sequence[str], choices: Mapping[int, tuple[Any, ...]]) -> list[Any]:
    if not isinstance(point, Mapping) or set(point) != set(names):
        raise ValueError(
            f"A point must be a dictionary with the keys {', '.join(names)}, not {point!r:.200}."
        )
    numbers = [point[name] for name in names]
    for i, values in choices.items():
        # The same object first, since == may not tell 0 from False, or may not give one answer at all.
        matches = [k for k, value in enumerate(values) if value is numbers[i]]
        if not matches and numbers[i] not in values:
            raise ValueError(f"Variable {names[i]!r} must be one of {list(values)}, not {numbers[i]!r}.")
        numbers[i] = matches[0] if matches else values.index(numbers[i])
    return numbers


def _assembled(
    start: Vector | None,
    lower: Vector,
    upper: Vector,
    is_whole: Flags,
    is_log: Flags,
    names: tuple[str, ...] | None = None,
    choices: Mapping[int, tuple[Any, ...]] | None = None,
) -> Variables:
    def seen(numbers: Vector) -> Vector:
        return np.log(numbers, out=numbers.copy(), where=is_log)

    if (i := first_of(is_whole & (np.ceil(lower) > upper))) is not None:
        raise ValueError(f"Variable {_label(names, i)} has no whole number from {lower[i]} to {upper[i]}.")
    lower, upper = np.where(is_whole, np.ceil(lower), lower), np.where(is_whole, np.floor(upper), upper)
    is_given = start is not None
    if start is None:
        if (i := first_of(upper - lower >= FAR)) is not None:
            raise ValueError(f"Variable {_label(names, i)} needs two finite bounds, or else give a start x0.")
        centre = (seen(lower) + seen(upper)) / 2
        start = np.exp(centre, out=centre, where=is_log)
    start = np.clip(np.where(is_whole, np.rint(start), start), lower, upper)
    hints = np.array(first_steps(seen(start), seen(lower), seen(upper), is_given))
    # The spread is widened, so that a small whole start still spreads over several values.
    hints[1:, is_whole & ~is_log] += [[-1.0], [1.0]]
    return Variables(start, lower, upper, is_whole, is_log, hints, names, choices)


def first_of(flags: Flags) -> int | None:
    return int(flags.argmax()) if flags.any() else None


def _label(names: Sequence[str] | None, i: int) -> str:
    return str(i) if names is None else repr(names[i])


def _read_integrality(integrality: Any, size: int) -> Flags:
    flags = np.asarray(False if integrality is None else integrality)
    if (
        flags.dtype.kind not in "biuf"
        or flags.shape not in ((), (1,), (size,))
        or not np.isin(flags, (0, 1)).all()
    ):
        raise ValueError(f"integrality must be 1 or 0 for each of the {size} variables, not {integrality!r}.")
    return np.full(size, flags, np.bool_)


def _read_start(x0: ArrayLike) -> Vector:
    try:
        start = np.atleast_1d(np.asarray(without_tensors(x0))).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"x0 must be a list of real numbers, not {x0!r}.") from None
    if start.ndim != 1 or start.size == 0:
        raise ValueError(f"x0 must be a flat list of one or more numbers, but its shape is {start.shape}.")
    if (i := first_of(~(np.abs(start) < FAR))) is not None:
        raise ValueError(f"x0 must be finite and below {FAR:g}, but x0[{i}] is {start[i]}.")
    return start


def _read_bounds(bounds: Any, start: Vector | None) -> tuple[Vector, Vector]:
    if isinstance(bounds, Bounds):
        pairs = np.column_stack([bounds.lb, bounds.ub]).astype(np.float64)
        if start is not None and len(pairs) == 1:
            pairs = pairs.repeat(len(start), axis=0)
    else:
        pairs = _read_pairs(bounds)
    if start is not None and len(pairs) != len(start):
        raise ValueError(f"x0 has {len(start)} variables, but there are bounds for {len(pairs)}.")
    lower, upper = pairs.T
    if (i := first_of(~((lower < FAR) & (upper > -FAR)))) is not None:
        raise ValueError(f"The bounds of variable {i} hold no finite number: {pairs[i].tolist()}.")
    if (i := first_of(lower > upper)) is not None:
        raise ValueError(f"The bounds of variable {i} are reversed: {lower[i]} is above {upper[i]}.")
    return np.maximum(lower, -FAR), np.minimum(upper, FAR)


def _read_pairs(bounds: Any) -> NDArray[np.float64]:
    try:
        given = np.array([(low, high) for low, high in bounds], dtype=object)
        is_open = np.equal(given, np.array(None))
        pairs = np.where(is_open, [-np.inf, np.inf], given).astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            "bounds must hold one (lower, upper) pair of numbers for each variable, as in [(0, 1), (-5, 5)]."
        ) from None
    if (i := first_of(~(np.isfinite(pairs) | is_open).all(axis=-1))) is not None:
        raise ValueError(
            f"The bounds of variable {i} must be finite, not {pairs[i].tolist()}. "
            "To leave a side open, write None and give a start x0."
        )
    return pairs
