"""The figures: bars with intervals, panels of curves and the rank diagram. Draw and save within `style`."""

import io
import math
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from gradless.studies.analysis.independent import Times
from gradless.studies.analysis.statistics import Ranking
from gradless.studies.analysis.targets import share_reached

Band = tuple[np.ndarray, np.ndarray]  # places along an axis, and three quartiles at each

WIDTH = 7.0  # inches: a page of a paper
INK = "#222222"
# Okabe and Ito's colours, then some of Paul Tol's, all chosen to survive colour blindness.
_COLOURS = "0072B2 E69F00 009E73 CC79A7 D55E00 56B4E9 332288 999933 882255 777777 DDCC77 44AA99".split()  # noqa: SIM905
_DASHES = ["-", "--", "-.", ":"]
_HATCHES = ["", "////", "....", "xxxx"]
_BARS_IN_A_ROW = 48
_LONGEST_NAME = 48
_LINE, _DIGIT = 0.2, 0.07  # inches: the height of a line of text, and the width of a digit

_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,
    "font.size": 8,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "gradless",
    "text.parse_math": False,  # `$5-$9` is a name, not a formula.
}


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def as_files(figure: Figure) -> dict[str, bytes]:
    """Return the SVG and the PDF, with no dates in them."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)  # With any engine, even "none", each file would be drawn twice.
    files = {}
    for kind, date in {"svg": "Date", "pdf": "CreationDate"}.items():
        figure.savefig(buffer := io.BytesIO(), format=kind, metadata={date: None})
        files[kind] = buffer.getvalue()
    return files


def bars(
    means: pd.DataFrame,
    margins: pd.DataFrame,
    label: str,
    printed: pd.DataFrame | None,
    *,
    is_percent: bool = False,
    may_be_logarithmic: bool = False,
) -> Figure:
    """Draw datasets (rows) by methods (columns), and mark the `printed` figure of each, if there is one."""
    n_datasets, n_methods = means.shape
    n_rows = math.ceil(n_datasets / min(max(_BARS_IN_A_ROW // (n_methods + 1), 1), 6))
    per_row = math.ceil(n_datasets / n_rows)
    marks = means * np.nan if printed is None else printed.reindex_like(means)
    heights = np.append(means, marks)
    heights = heights[np.isfinite(heights)]
    logarithmic = may_be_logarithmic and len(heights) and 0 < 15 * heights.min() < heights.max()

    handles: dict[str, Any] = {name: Patch(**_fill(index)) for index, name in enumerate(means.columns)}
    if printed is not None:
        handles["printed in the paper"] = Line2D([], [], color=INK, marker="D", mfc="white", ls="")
    figure = _figure(2.1 * n_rows, handles)
    figure.set_layout_engine("constrained")
    width = min(0.84 / n_methods, 0.06 * (per_row + 1))
    for number, axes in enumerate(figure.subplots(n_rows, squeeze=False, sharey=True)[:, 0]):
        part = slice(number * per_row, (number + 1) * per_row)
        places = np.arange(len(means.iloc[part]))
        x = places[:, None] + (np.arange(n_methods) - (n_methods - 1) / 2) * width
        mean, margin = means.iloc[part].to_numpy(), margins.iloc[part].to_numpy()
        for index in range(n_methods):
            axes.bar(x[:, index], mean[:, index], width, **_fill(index))
        low = np.maximum(mean - margin, heights.min() / 2) if logarithmic else mean - margin
        axes.vlines(x.ravel(), low.ravel(), (mean + margin).ravel(), color=INK, linewidth=0.9)
        axes.plot(x.ravel(), marks.iloc[part].to_numpy().ravel(), "D", color=INK, mfc="white", markersize=4)
        axes.set_xticks(places, [_short(name, 100 // per_row) for name in means.index[part]])
        axes.set(xlim=(-0.5, per_row - 0.5), ylabel=label)
        axes.tick_params(axis="x", length=0)
        axes.grid(axis="y")
        if logarithmic:
            axes.set_yscale("log")
            _plain_ticks(axes.yaxis)
    if is_percent and (heights >= 0).all():
        axes.set_ylim(0, 103)
    return figure


def convergence(
    panels: dict[str, dict[str, Band]],
    methods: list[str],
    x_label: str,
    y_label: str,
    is_logarithmic: bool = True,
) -> Figure:
    """Draw each method's median, and the band between its quartiles, in a panel for each problem."""
    with _panels(panels, methods, x_label, y_label) as (figure, grid):
        for axes, bands in zip(grid, panels.values(), strict=True):
            for method, (x, (low, median, high)) in bands.items():
                axes.fill_between(x, low, high, color=_colour(methods.index(method)), alpha=0.15, linewidth=0)
                axes.plot(x, median, **_stroke(methods.index(method)))
            if not (axes.lines and is_logarithmic):
                axes.xaxis.set(major_locator=MaxNLocator(3, integer=True), major_formatter=_plain)
                continue
            axes.set_xscale("log")
            _plain_ticks(axes.xaxis, most=7 if len(grid) in (1, 2, 4) else 4)
            if 0 < 8 * axes.dataLim.ymin < axes.dataLim.ymax:
                axes.set_yscale("log")
                _plain_ticks(axes.yaxis)
    return figure


def distributions(
    panels: dict[str, Times], methods: list[str], most: float, x_label: str, y_label: str
) -> Figure:
    """Draw the percent of each method's hitting times that lie within each budget, up to `most`."""
    budgets = np.geomspace(min(1, most / 10), most, 300)
    with _panels(panels, methods, x_label, y_label) as (figure, grid):
        for axes, times in zip(grid, panels.values(), strict=True):
            for method, each in times.items():
                percent = 100 * share_reached(each, budgets)
                axes.step(budgets, percent, where="post", **_stroke(methods.index(method)))
            axes.set(xscale="log", xlim=(budgets[0], most), ylim=(-1, 101))
            _plain_ticks(axes.xaxis)
    return figure


def learning(means: pd.DataFrame, methods: list[str], label: str) -> Figure:
    """Draw `train_score` and `test_score` against `rows`. The index is dataset, method and share."""
    panels = {name: dict(iter(each.groupby("method"))) for name, each in means.groupby("dataset", sort=False)}
    with _panels(panels, methods, "training rows", label) as (figure, grid):
        for axes, curves in zip(grid, panels.values(), strict=True):
            for method, curve in curves.items():
                colour = _colour(methods.index(method))
                axes.plot(curve["rows"], curve["test_score"], "o-", color=colour, linewidth=1.3, markersize=3)
                axes.plot(curve["rows"], curve["train_score"], ":", color=colour, linewidth=1.1)
    for line in figure.legends[0].get_lines():
        line.set_linestyle("-")  # Here the dashes tell training from test.
    return figure


def rank_diagram(ranking: Ranking, noun: str = "dataset") -> Figure:
    """Place the methods by mean rank, and show the pairwise tests beside them."""
    names, ranks = list(ranking.mean_ranks), list(ranking.mean_ranks.values())
    groups = level_groups(ranking)
    wins = [(names.index(pair.better), names.index(pair.worse)) for pair in ranking.pairs if pair.real]
    upsets = [(winner, loser) for winner, loser in wins if winner > loser]
    figure = Figure((WIDTH, 0.6 + 0.21 * len(names)), layout="constrained")
    axes = figure.add_subplot()
    axes.hlines(range(len(names)), 1, ranks, color="#bbbbbb", linewidth=0.8)
    axes.plot(ranks, range(len(names)), "o", color=_colour(0), clip_on=False)
    for place, rank in enumerate(ranks):
        axes.annotate(f"{rank:.2f}", (rank, place), (6, 0), textcoords="offset points", va="center")
    gap = 0.025 * len(names)
    for number, group in enumerate(groups, 1):
        # The bar thins to a line where it passes a method that is not in its group.
        axes.vlines(1 - gap * number, group[0], group[-1], color=INK, linewidth=0.5)
        tops = [place - (1 if place - 1 in group else 0.2) for place in group]
        axes.vlines([1 - gap * number] * len(group), tops, np.add(group, 0.2), color=INK, linewidth=2.5)
    for number, (winner, loser) in enumerate(upsets, len(groups) + 1):
        x, arrow = 1 - gap * number, {"arrowstyle": "->", "color": _colour(4), "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", xy=(x, loser), xytext=(x, winner), arrowprops=arrow)
    axes.set_yticks(range(len(names)), [_short(name, _LONGEST_NAME) for name in names])
    left = 1 - gap * (len(groups) + len(upsets) + 1)
    axes.set(xlim=(left, len(names) + 3 * gap), ylim=(len(names) - 0.4, -0.6))
    axes.set_xticks(
        [tick for tick in MaxNLocator(12, integer=True).tick_values(1, len(names)) if 1 <= tick <= len(names)]
    )
    axes.set_xlabel(f"mean rank over {ranking.n_datasets} {noun}s (1 is best)")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    return figure


def level_groups(ranking: Ranking) -> list[list[int]]:
    """Group the places in the ranking, so that two share a group just if their difference is not real."""
    names = list(ranking.mean_ranks)
    different = [{names.index(pair.better), names.index(pair.worse)} for pair in ranking.pairs if pair.real]
    groups: list[set[int]] = []
    for group in map(set, combinations(range(len(names)), 2)):
        if group not in different and not any(group <= other for other in groups):
            for place in range(len(names)):
                if not any({place, member} in different for member in group):
                    group.add(place)
            groups.append(group)
    return [sorted(group) for group in groups]


@contextmanager
def _panels(
    panels: Mapping[Any, Collection[Any]], methods: list[str], x_label: str, y_label: str
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Yield axes for each title, under a legend of the methods that any panel has, and then space them.

    Matplotlib's own layout measures every text of every panel, which takes longer than drawing them.
    """
    n_columns = 4 if len(panels) > 9 else min(len(panels), 2 if len(panels) == 4 else 3)
    n_rows = math.ceil(len(panels) / n_columns)
    legend = {
        method: Line2D([], [], **_stroke(index))
        for index, method in enumerate(methods)
        if any(method in each for each in panels.values())
    }
    rows_height = n_rows * {1: 3.2, 2: 2.5, 3: 2.0, 4: 1.5}[n_columns]
    figure = _figure(rows_height, legend)
    with matplotlib.rc_context({"axes.grid": True}):
        grid = [figure.add_subplot(n_rows, n_columns, number + 1) for number in range(len(panels))]
    yield figure, grid

    beside = 0.15 + _DIGIT * max(_longest_label(axes.yaxis) for axes in grid)
    between = (2.6 if len(grid) % n_columns else 2.2) * _LINE  # A label may stand above a missing panel.
    left, right, bottom, top = beside + _LINE, WIDTH - _LINE, 2.2 * _LINE, rows_height - 1.5 * _LINE
    width = (right - left - beside * (n_columns - 1)) / n_columns
    height = (top - bottom - between * (n_rows - 1)) / n_rows
    whole = figure.get_figheight()
    figure.subplots_adjust(
        left / WIDTH, bottom / whole, right / WIDTH, top / whole, beside / width, between / height
    )
    for number, (axes, title) in enumerate(zip(grid, panels, strict=True)):
        axes.set_title(_short(title, 100 // n_columns), pad=3)
        axes.set_xlabel(x_label if number >= len(grid) - n_columns else "")
        axes.set_ylabel(_short(y_label, _LONGEST_NAME) if number % n_columns == 0 else "")
        axes.xaxis.set_label_coords(0.5, -1.1 * _LINE / height)
        axes.yaxis.set_label_coords(-beside / width, 0.5)


def _longest_label(axis: Axis) -> int:
    (low, high), ticks = axis.get_view_interval(), axis.get_majorticklocs()
    shown = [tick for tick in ticks if low <= tick <= high]
    return max(map(len, axis.get_major_formatter().format_ticks(shown)), default=0)


def _figure(height: float, legend: dict[str, Any]) -> Figure:
    """The `height` is of what lies under the legend."""
    labels = [_short(name, 2 * _LONGEST_NAME) for name in legend]
    n_columns = max(min(len(labels), 110 // (max(map(len, labels), default=0) + 7)), 1)
    figure = Figure((WIDTH, height + _LINE * math.ceil(len(labels) / n_columns)))
    if legend:
        figure.legend(legend.values(), labels, loc="outside upper center", ncols=n_columns, columnspacing=1.4)
    return figure


def _plain_ticks(axis: Axis, most: int = 6) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(
        LogLocator(subs=(1, 3), numticks=9) if high < 100 * low else LogLocator(numticks=most)
    )
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_plain)


def _plain(value: float, _: int) -> str:
    return f"{value:,.0f}" if 1 <= value < 1e7 else f"{value:g}"


def _colour(index: int) -> str:
    return f"#{_COLOURS[index % len(_COLOURS)]}"


def _fill(index: int) -> dict[str, Any]:
    hatch = _HATCHES[index // len(_COLOURS) % len(_HATCHES)]
    return {"facecolor": _colour(index), "hatch": hatch, "edgecolor": "white", "linewidth": 0.4}


def _stroke(index: int) -> dict[str, Any]:
    return {"color": _colour(index), "linestyle": _DASHES[index // 4 % len(_DASHES)], "linewidth": 1.3}


def _short(name: str, most: int) -> str:
    """Shorten from the middle, since variants differ at their ends."""
    text = "".join(character if character.isprintable() else " " for character in name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
