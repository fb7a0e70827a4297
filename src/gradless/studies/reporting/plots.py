"""The figures: bars with intervals, panels of curves and the rank diagram."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from gradless.studies.analysis.independent import Times
from gradless.studies.analysis.statistics import Ranking
from gradless.studies.analysis.targets import share_reached
from gradless.studies.reporting.drawing import (
    INK,
    LONGEST_NAME,
    WIDTH,
    colour_of,
    fill_of,
    panel_grid,
    plain_number,
    plain_ticks,
    shortened,
    stroke_of,
    with_legend,
)

Band = tuple[np.ndarray, np.ndarray]  # places along an axis, and three quartiles at each

_BARS_IN_A_ROW = 48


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

    handles: dict[str, Any] = {name: Patch(**fill_of(index)) for index, name in enumerate(means.columns)}
    if printed is not None:
        handles["printed in the paper"] = Line2D([], [], color=INK, marker="D", mfc="white", ls="")
    figure = with_legend(2.1 * n_rows, handles)
    figure.set_layout_engine("constrained")
    width = min(0.84 / n_methods, 0.06 * (per_row + 1))
    for number, axes in enumerate(figure.subplots(n_rows, squeeze=False, sharey=True)[:, 0]):
        part = slice(number * per_row, (number + 1) * per_row)
        places = np.arange(len(means.iloc[part]))
        x = places[:, None] + (np.arange(n_methods) - (n_methods - 1) / 2) * width
        mean, margin = means.iloc[part].to_numpy(), margins.iloc[part].to_numpy()
        for index in range(n_methods):
            axes.bar(x[:, index], mean[:, index], width, **fill_of(index))
        low = np.maximum(mean - margin, heights.min() / 2) if logarithmic else mean - margin
        axes.vlines(x.ravel(), low.ravel(), (mean + margin).ravel(), color=INK, linewidth=0.9)
        axes.plot(x.ravel(), marks.iloc[part].to_numpy().ravel(), "D", color=INK, mfc="white", markersize=4)
        axes.set_xticks(places, [shortened(name, 100 // per_row) for name in means.index[part]])
        axes.set(xlim=(-0.5, per_row - 0.5), ylabel=label)
        axes.tick_params(axis="x", length=0)
        axes.grid(axis="y")
        if logarithmic:
            axes.set_yscale("log")
            plain_ticks(axes.yaxis)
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
    with panel_grid(panels, methods, x_label, y_label) as (figure, grid):
        for axes, bands in zip(grid, panels.values(), strict=True):
            for method, (x, (low, median, high)) in bands.items():
                axes.fill_between(
                    x, low, high, color=colour_of(methods.index(method)), alpha=0.15, linewidth=0
                )
                axes.plot(x, median, **stroke_of(methods.index(method)))
            if not (axes.lines and is_logarithmic):
                axes.xaxis.set(major_locator=MaxNLocator(3, integer=True), major_formatter=plain_number)
                continue
            axes.set_xscale("log")
            plain_ticks(axes.xaxis, most=7 if len(grid) in (1, 2, 4) else 4)
            if 0 < 8 * axes.dataLim.ymin < axes.dataLim.ymax:
                axes.set_yscale("log")
                plain_ticks(axes.yaxis)
    return figure


def distributions(
    panels: dict[str, Times], methods: list[str], most: float, x_label: str, y_label: str
) -> Figure:
    """Draw the percent of each method's hitting times that lie within each budget, up to `most`."""
    budgets = np.geomspace(min(1, most / 10), most, 300)
    with panel_grid(panels, methods, x_label, y_label) as (figure, grid):
        for axes, times in zip(grid, panels.values(), strict=True):
            for method, each in times.items():
                percent = 100 * share_reached(each, budgets)
                axes.step(budgets, percent, where="post", **stroke_of(methods.index(method)))
            axes.set(xscale="log", xlim=(budgets[0], most), ylim=(-1, 101))
            plain_ticks(axes.xaxis)
    return figure


def learning(means: pd.DataFrame, methods: list[str], label: str) -> Figure:
    """Draw `train_score` and `test_score` against `rows`. The index is dataset, method and share."""
    panels = {name: dict(iter(each.groupby("method"))) for name, each in means.groupby("dataset", sort=False)}
    with panel_grid(panels, methods, "training rows", label) as (figure, grid):
        for axes, curves in zip(grid, panels.values(), strict=True):
            for method, curve in curves.items():
                colour = colour_of(methods.index(method))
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
    axes.plot(ranks, range(len(names)), "o", color=colour_of(0), clip_on=False)
    for place, rank in enumerate(ranks):
        axes.annotate(f"{rank:.2f}", (rank, place), (6, 0), textcoords="offset points", va="center")
    gap = 0.025 * len(names)
    for number, group in enumerate(groups, 1):
        # The bar thins to a line where it passes a method that is not in its group.
        axes.vlines(1 - gap * number, group[0], group[-1], color=INK, linewidth=0.5)
        tops = [place - (1 if place - 1 in group else 0.2) for place in group]
        axes.vlines([1 - gap * number] * len(group), tops, np.add(group, 0.2), color=INK, linewidth=2.5)
    for number, (winner, loser) in enumerate(upsets, len(groups) + 1):
        x, arrow = 1 - gap * number, {"arrowstyle": "->", "color": colour_of(4), "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", xy=(x, loser), xytext=(x, winner), arrowprops=arrow)
    axes.set_yticks(range(len(names)), [shortened(name, LONGEST_NAME) for name in names])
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
