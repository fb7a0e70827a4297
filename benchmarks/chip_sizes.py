"""Fit the tables of formats/footprint.py to what GCC builds, or with `--check`, try them on other models.

It needs gcc-arm-none-eabi with newlib, gcc-avr with avr-libc, simavr and unicorn.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import print_row, start_table
from scipy.optimize import linprog

from gradless.formats import export_c, quantize
from gradless.formats.float_header import FloatHeader
from gradless.formats.footprint import CHIPS
from gradless.formats.integer.header import IntegerHeader

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from footprints import measure
from random_models import random_model

FITTED = {"integer": range(100, 260), "float": range(100, 196)}
CHECKED = {"integer": range(4000, 4032), "float": range(2000, 2016)}
# Few models have so few inputs that GCC unrolls their loops, so more of those are sought.
TINY = {"fitted": range(260, 1500), "checked": range(4032, 4500)}
# How many times as bad too low an estimate is as too high a one, for the code and for the stack.
# `--max-bytes` is a promise, and a few bytes are a large share of an integer export's RAM.
UNDER = {"integer": (3, 10), "float": (1, 1.5)}


def tiny(kind, purpose):
    seeds = TINY[purpose] if kind == "integer" else ()
    return [seed for seed in seeds if random_model(seed)[0].sizes[0] <= 4]


def measured(kind, seeds, chip):
    """For each model that the chip can hold: its header, and its real flash and RAM."""
    for seed in seeds:
        model, _ = random_model(seed, dates=kind == "float")
        exported = quantize(model) if kind == "integer" else model
        with tempfile.TemporaryDirectory() as folder:
            export_c(exported, Path(folder) / "m.h")
            try:
                use, arguments = measure(exported, Path(folder), chip)
            except SyntaxError as error:
                if "#error" not in str(error):
                    raise
                continue
        header = IntegerHeader(exported) if kind == "integer" else FloatHeader(exported)
        yield header, use.flash, use.stack + arguments


def fit(parts, totals, counted, under):
    """Whole bytes for each part, to make up what was not counted: quantile regression on relative errors."""
    names, totals = sorted({name for each in parts for name in each}), np.array(totals)
    counts, identity = np.array([[each[name] for name in names] for each in parts], float), np.eye(len(parts))
    costs = np.r_[np.full(len(names), 0.1 / totals.mean()), under / totals, 1 / totals]
    found = linprog(costs, A_eq=np.hstack([counts, identity, -identity]), b_eq=totals - counted).x
    return dict(zip(names, np.rint(found).astype(int).tolist(), strict=False))


def print_tables(kind):
    code, stack = [], []
    for chip in CHIPS:
        seeds = [*FITTED[kind], *tiny(kind, "fitted")]
        headers, flash, ram = zip(*measured(kind, seeds, chip), strict=True)
        parts, (code_under, stack_under) = [header.parts() for header in headers], UNDER[kind]
        code.append(fit(parts, flash, [header.constant_bytes(chip) for header in headers], code_under))
        stack.append(fit(parts, ram, [header.variable_bytes(chip) for header in headers], stack_under))
        used = np.subtract(flash, [header.constant_bytes(chip) for header in headers])
        estimates = [sum(code[-1][name] * count for name, count in each.items()) for each in parts]
        excess = np.maximum(used - estimates, 0)
        most = max((excess / estimates)[excess > 60], default=0)
        print(f"# On {chip}, the code exceeds its estimate by at most 60 bytes or {most:.0%}.")
    for title, tables in ("CODE", code), ("STACK", stack):
        sizes = {name: tuple(table.get(name, 0) for table in tables) for name in tables[0]}
        print(f"{kind.upper()}_{title}: Sizes =", {name: each for name, each in sizes.items() if any(each)})


def print_errors():
    start_table("export", "chip", "models", "printed flash / real", "printed RAM / real")
    for kind, usual in CHECKED.items():
        seeds = [*usual, *tiny(kind, "checked")]
        for chip in CHIPS:
            rows = [(header.footprint(chip), *real) for header, *real in measured(kind, seeds, chip)]
            ratios = np.array([(size.linked / flash, size.ram / ram) for size, flash, ram in rows])
            print_row(kind, chip, len(rows), *(f"{each.min():.2f} to {each.max():.2f}" for each in ratios.T))


if __name__ == "__main__":
    if "--check" in sys.argv:
        print_errors()
    else:
        for kind in FITTED:
            print_tables(kind)
