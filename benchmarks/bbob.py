"""Targets reached on COCO's bbob suite, by our methods and by SciPy's, on equal budgets.

Each of the 24 functions has 51 targets, from 1e2 down to 1e-8 above its minimum. Every solver gets the box
[-5, 5], is restarted from a random point while budget is left, and is cut off at the budget.
"""

import argparse
import ast
import contextlib
from functools import partial

import cocoex
import numpy as np
from scipy import optimize

from gradless import minimize

TARGETS = np.logspace(2, -8, 51)
FUNCTIONS = range(1, 25)


class Spent(Exception):
    """The budget is spent, or the last target is reached."""


class Counted:
    """A bbob function that keeps its own score, so that no solver is taken at its word."""

    def __init__(self, function, size, instance, budget):
        self.function = cocoex.BareProblem("bbob", function, size, instance)
        self.minimum, self.left, self.error = self.function.best_value(), budget, np.inf

    def __call__(self, x):
        if self.left == 0 or self.error <= TARGETS[-1]:
            raise Spent
        value = self.function(x)
        self.left -= 1
        self.error = min(self.error, value - self.minimum)
        return value


def ours(method, options, f, x0, bounds, rng):
    minimize(f, x0, method=method, options=options, bounds=bounds, max_evals=max(f.left, 1), seed=rng)


def scipy_nelder_mead(adaptive, edge, f, x0, bounds, rng):
    options = {"xatol": 1e-9, "fatol": 1e-10, "adaptive": adaptive, "maxfev": f.left + 1}
    if edge:
        options["initial_simplex"] = np.vstack([x0, x0 - edge * np.diag(np.sign(x0))])
    optimize.minimize(f, x0, method="Nelder-Mead", bounds=bounds, options=options)


def scipy_annealing(no_local_search, f, x0, bounds, rng):
    optimize.dual_annealing(f, bounds, x0=x0, no_local_search=no_local_search, maxiter=10**6, rng=rng)


def scipy_direct(locally_biased, share, f, x0, bounds, rng):
    """A restart would repeat DIRECT, so what budget it leaves goes to Nelder-Mead, from its best point."""
    evals = int(share * f.left) + 1
    limits = {"maxfun": evals, "maxiter": evals, "vol_tol": 0, "len_tol": 0, "eps": 1e-10}
    scipy_nelder_mead(
        False, 0, f, optimize.direct(f, bounds, locally_biased=locally_biased, **limits).x, bounds, rng
    )
    while True:
        scipy_nelder_mead(False, 2, f, rng.uniform(-4, 4, len(x0)), bounds, rng)


PEERS = {
    "nelder-mead": {
        "SciPy Nelder-Mead": partial(scipy_nelder_mead, False, 0),
        "SciPy Nelder-Mead, wide simplex": partial(scipy_nelder_mead, False, 2),
        "SciPy Nelder-Mead, wide simplex, adaptive": partial(scipy_nelder_mead, True, 2),
    },
    "annealing": {
        "SciPy dual_annealing, no local search": partial(scipy_annealing, True),
        "SciPy dual_annealing, with L-BFGS-B": partial(scipy_annealing, False),
    },
    "cutting-angle": {
        "SciPy direct": partial(scipy_direct, False, 1),
        "SciPy direct, locally biased": partial(scipy_direct, True, 1),
        "SciPy direct for half the budget, then Nelder-Mead": partial(scipy_direct, False, 0.5),
    },
}


def targets_reached(solve, function, size, instance, budget):
    f, rng = Counted(function, size, instance, budget), np.random.default_rng([function, size, instance])
    with contextlib.suppress(Spent):
        while True:
            solve(f, rng.uniform(-4, 4, size), [(-5, 5)] * size, rng)
    return int(np.sum(f.error <= TARGETS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=list(PEERS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[2, 5, 10], help="numbers of variables")
    parser.add_argument("--instances", nargs="+", type=int, default=[1])
    parser.add_argument("--budget", type=int, default=1000, help="evaluations for each variable")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="our methods' options")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--by-function", action="store_true", help="add each function's count")
    flags = parser.parse_args()
    options = {key: ast.literal_eval(value) for key, value in (pair.split("=") for pair in flags.set)}

    most = len(FUNCTIONS) * len(TARGETS) * len(flags.instances)
    print(f"Targets reached, of {most:,}, with {flags.budget:,} evaluations for each variable.")
    print("The target: nelder-mead and annealing each reach as many as their SciPy counterparts.\n")
    print("| solver |", " | ".join(f"{size} variables" for size in flags.sizes), "|")
    print("|---" * (len(flags.sizes) + 1) + "|")
    for method in flags.methods:
        peers = {} if flags.no_peers else PEERS.get(method, {})
        for name, solve in ({f"**{method}**": partial(ours, method, options)} | peers).items():
            cells = []
            for size in flags.sizes:
                counts = [
                    sum(targets_reached(solve, f, size, i, flags.budget * size) for i in flags.instances)
                    for f in FUNCTIONS
                ]
                cells.append(f"{sum(counts):,}" + (f" {counts}" if flags.by_function else ""))
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
