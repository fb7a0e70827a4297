"""The memory that a C export takes, worked out with no compiler."""

from collections.abc import Mapping
from typing import NamedTuple

CHIPS = ("cortex-m0", "avr")
ALIGNMENT = {"cortex-m0": 4, "avr": 1}

# The bytes that each part of a header's code adds on each chip, with the library routines that it calls.
# `python benchmarks/chip_sizes.py` fits them to what GCC builds, and prints these four tables.
Sizes = Mapping[str, tuple[int, int]]
INTEGER_CODE: Sizes = {
    "16-bit sum": (28, 25),
    "2-bit sum": (0, 42),
    "4-bit sum": (38, 66),
    "8-bit sum": (26, 0),
    "any curve": (35, 76),
    "best class": (10, 52),
    "choices": (89, 202),
    "curve": (9, 0),
    "fill of lines": (2, 20),
    "function": (77, 365),
    "joins of lines": (29, 34),
    "layer": (61, 136),
    "long 2-bit sums": (95, 74),
    "long 4-bit sums": (2, 0),
    "lookup": (34, 44),
    "many signals": (8, 33),
    "marks": (62, 58),
    "offset": (7, 24),
    "powers": (52, 188),
    "quantities": (44, 108),
    "recall": (179, 210),
    "saturation": (9, 18),
    "several choices": (55, 96),
    "several logits": (13, 0),
    "several quantities": (29, 72),
    "shared 16-bit sum": (6, 20),
    "shared 2-bit sum": (11, 0),
    "shared 4-bit sum": (20, 62),
    "shared 8-bit sum": (9, 0),
    "shift of lines": (13, 17),
    "short 2-bit sums": (40, 70),
    "short 4-bit sums": (0, 10),
    "three inputs": (77, 0),
    "two inputs": (17, 44),
    "two whole-byte weights": (3, 49),
    "wide readings": (0, 61),
}
INTEGER_STACK: Sizes = {
    "16-bit sum": (4, 3),
    "4-bit sum": (4, 4),
    "8-bit sum": (4, 1),
    "any curve": (0, 1),
    "best class": (0, 2),
    "choices": (9, 8),
    "function": (24, 12),
    "joins of lines": (2, 0),
    "layer": (0, 1),
    "long 2-bit sums": (4, 3),
    "long 4-bit sums": (3, 0),
    "many signals": (1, 0),
    "powers": (0, 4),
    "recall": (10, 0),
    "saturation": (1, 0),
    "several choices": (4, 6),
    "several logits": (0, 1),
    "several quantities": (5, 3),
    "shared 16-bit sum": (11, 0),
    "shared 2-bit sum": (36, 0),
    "shared 4-bit sum": (23, 6),
    "shared 8-bit sum": (10, 0),
    "shift of lines": (1, 0),
    "short 2-bit sums": (2, 11),
    "three inputs": (2, 0),
    "two whole-byte weights": (0, 6),
    "wide readings": (0, 2),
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
