"""What the figures share: their style, legends, panels and files. Draw and save within `style`."""

import io
import math
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

WIDTH = 7.0  # inches: a page of a paper
INK = "#222222"
# Okabe and Ito's colours, then some of Paul Tol's, all chosen to survive colour blindness.
_COLOURS = "0072B2 E69F00 009E73 CC79A7 D55E00 56B4E9 332288 999933 882255 777777 DDCC77 44AA99".split()  # noqa: SIM905
_DASHES = ["-", "--", "-.", ":"]
_HATCHES = ["", "////", "....", "xxxx"]
LONGEST_NAME = 48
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


@contextmanager
def panel_grid(
    panels: Mapping[Any, Collection[Any]], methods: list[str], x_label: str, y_label: str
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Yield axes for each title, under a legend of the methods that any panel has, and then space them.

    Matplotlib's own layout measures every text of every panel, which takes longer than drawing them.
    """
    n_columns = 4 if len(panels) > 9 else min(len(panels), 2 if len(panels) == 4 else 3)
    n_rows = math.ceil(len(panels) / n_columns)
    legend = {
        method: Line2D([], [], **stroke_of(index))
        for index, method in enumerate(methods)
        if any(method in each for each in panels.values())
    }
    rows_height = n_rows * {1: 3.2, 2: 2.5, 3: 2.0, 4: 1.5}[n_columns]
    figure = with_legend(rows_height, legend)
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
        axes.set_title(shortened(title, 100 // n_columns), pad=3)
        axes.set_xlabel(x_label if number >= len(grid) - n_columns else "")
        axes.set_ylabel(shortened(y_label, LONGEST_NAME) if number % n_columns == 0 else "")
        axes.xaxis.set_label_coords(0.5, -1.1 * _LINE / height)
        axes.yaxis.set_label_coords(-beside / width, 0.5)


def _longest_label(axis: Axis) -> int:
    (low, high), ticks = axis.get_view_interval(), axis.get_majorticklocs()
    shown = [tick for tick in ticks if low <= tick <= high]
    return max(map(len, axis.get_major_formatter().format_ticks(shown)), default=0)


def with_legend(height: float, legend: dict[str, Any]) -> Figure:
    """The `height` is of what lies under the legend."""
    labels = [shortened(name, 2 * LONGEST_NAME) for name in legend]
    n_columns = max(min(len(labels), 110 // (max(map(len, labels), default=0) + 7)), 1)
    figure = Figure((WIDTH, height + _LINE * math.ceil(len(labels) / n_columns)))
    if legend:
        figure.legend(legend.values(), labels, loc="outside upper center", ncols=n_columns, columnspacing=1.4)
    return figure


def plain_ticks(axis: Axis, most: int = 6) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(
        LogLocator(subs=(1, 3), numticks=9) if high < 100 * low else LogLocator(numticks=most)
    )
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(plain_number)


def plain_number(value: float, _: float) -> str:
    return f"{value:,.0f}" if 1 <= value < 1e6 else f"{value:g}"


def colour_of(index: int) -> str:
    return f"#{_COLOURS[index % len(_COLOURS)]}"


def fill_of(index: int) -> dict[str, Any]:
    hatch = _HATCHES[index // len(_COLOURS) % len(_HATCHES)]
    return {"facecolor": colour_of(index), "hatch": hatch, "edgecolor": "white", "linewidth": 0.4}


def stroke_of(index: int) -> dict[str, Any]:
    return {"color": colour_of(index), "linestyle": _DASHES[index // 4 % len(_DASHES)], "linewidth": 1.3}


def shortened(name: str, most: int) -> str:
    """Shorten from the middle, since variants differ at their ends."""
    text = "".join(character if character.isprintable() else " " for character in name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
