"""The memory that a C export takes, worked out with no compiler."""

from collections.abc import Mapping
from typing import NamedTuple

CHIPS = ("cortex-m0", "avr")
ALIGNMENT = {"cortex-m0": 4, "avr": 1}

# The bytes that each part of a header's code adds on each chip, with the library routines that it calls.
# `python benchmarks/chip_sizes.py` fits them to what GCC builds, and prints these four tables.
Sizes = Mapping[str, tuple[int, int]]
INTEGER_CODE: Sizes = {
    "16-bit sum": (40, 23),
    "2-bit sum": (78, 122),
    "4-bit sum": (0, 86),
    "8-bit sum": (57, 0),
    "any curve": (5, 58),
    "best class": (8, 51),
    "choices": (77, 163),
    "curve": (14, 8),
    "fill of lines": (10, 17),
    "function": (98, 366),
    "joins of lines": (29, 22),
    "layer": (39, 130),
    "long 4-bit sums": (46, 0),
    "lookup": (44, 46),
    "many signals": (0, 35),
    "marks": (46, 56),
    "offset": (14, 19),
    "powers": (47, 202),
    "quantities": (52, 96),
    "recall": (202, 242),
    "saturation": (30, 24),
    "several choices": (78, 129),
    "several logits": (20, 0),
    "several quantities": (16, 121),
    "shared 16-bit sum": (0, 37),
    "shared 2-bit sum": (33, 0),
    "shared 4-bit sum": (20, 34),
    "shift of lines": (4, 28),
    "short 4-bit sums": (0, 33),
    "wide readings": (0, 76),
}
INTEGER_STACK: Sizes = {
    "16-bit sum": (6, 5),
    "4-bit sum": (4, 5),
    "8-bit sum": (6, 3),
    "best class": (0, 1),
    "choices": (10, 6),
    "drop of lines": (0, 1),
    "function": (24, 12),
    "joins of lines": (4, 0),
    "layer": (0, 1),
    "long 2-bit sums": (4, 3),
    "long 4-bit sums": (4, 1),
    "lookup": (0, 2),
    "many signals": (0, 1),
    "offset": (0, 1),
    "powers": (0, 3),
    "quantities": (0, 1),
    "recall": (12, 0),
    "saturation": (0, 1),
    "several choices": (2, 7),
    "several quantities": (4, 2),
    "shared 16-bit sum": (12, 0),
    "shared 2-bit sum": (36, 0),
    "shared 4-bit sum": (24, 2),
    "shared 8-bit sum": (10, 0),
    "short 2-bit sums": (4, 13),
    "wide readings": (0, 1),
}
FLOAT_CODE: Sizes = {
    "any text": (211, 462),
    "classes": (45, 0),
    "division": (345, 662),
    "division or logf": (776, 0),
    "double": (4491, 33),
    "expf": (464, 0),
    "function": (3301, 1600),
    "gap marks": (20, 69),
    "layer": (68, 235),
    "log": (36, 0),
    "logf": (916, 477),
    "ramp": (131, 528),
    "tanhf": (1144, 319),
    "text": (88, 188),
    "wave": (8815, 859),
    "whole weights": (29, 196),
}
FLOAT_STACK: Sizes = {
    "any text": (6, 0),
    "classes": (3, 0),
    "division or logf": (31, 6),
    "double": (8, 0),
    "expf": (0, 2),
    "function": (92, 30),
    "gap marks": (3, 0),
    "layer": (4, 5),
    "logf": (9, 0),
    "ramp": (2, 0),
    "tanhf": (1, 1),
    "text": (0, 5),
    "wave": (40, 0),
    "whole weights": (0, 3),
}


class Footprint(NamedTuple):
    """Bytes. The constants are counted, and the code is an estimate that leaves out libm."""

    constants: int
    code: int
    ram: int  # the most that a prediction takes, with the caller's inputs and outputs
    linked: int | None = None  # the flash that predicting adds to a program on one chip, libraries included

    @property
    def flash(self) -> int:
        return self.constants + self.code


def estimate(sizes: Sizes, parts: Mapping[str, int], chip: str) -> int:
    return sum(each[CHIPS.index(chip)] * parts.get(part, 0) for part, each in sizes.items())


def check_chip(chip: str | None) -> None:
    if chip is not None and chip not in CHIPS:
        raise ValueError(f"Unknown chip {chip!r}. Choose from: {', '.join(CHIPS)}.")
