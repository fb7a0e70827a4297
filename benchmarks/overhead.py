"""CPU time for each evaluation of a trivial objective: our methods against SciPy's, in one run.

The objective does next to nothing, so the time is the minimiser's own. SciPy is timed on the Python
objective and on the compiled one too, and the better of its two methods' times is the one to beat.
"""

import argparse
import time
from functools import partial

import numba
import numpy as np
from scipy import optimize

from gradless import Optimizer, minimize
from gradless.methods import METHODS


def trivial(x):
    return x[0] * x[0] + x[-1] * x[-1]


compiled = numba.njit(trivial)


def ask_and_tell(fun, x0, **settings):
    optimizer = Optimizer(x0, **settings)
    while not optimizer.done:
        optimizer.tell([fun(x) for x in optimizer.ask()])
    return optimizer.result()


def microseconds(run, repeats):
    """The least time for each evaluation. The first run compiles, and is not timed."""
    run()
    times = []
    for _ in range(repeats):
        began = time.process_time()
        evaluations = run().nfev
        times.append((time.process_time() - began) / evaluations)
    return 1e6 * min(times)


def scipy_times(fun, x0, bounds, evals, repeats):
    options = {"maxfev": evals, "xatol": -1, "fatol": -1}
    runs = {
        "Nelder-Mead": lambda: optimize.minimize(fun, x0, method="Nelder-Mead", options=options),
        "dual_annealing": lambda: optimize.dual_annealing(
            fun, bounds, x0=x0, maxfun=evals, no_local_search=True, rng=0
        ),
    }
    return {name: microseconds(run, repeats) for name, run in runs.items()}


def report(size, methods, evals, repeats):
    x0, bounds = np.linspace(1, 2, size), [(-5, 5)] * size
    peers = [scipy_times(fun, x0, bounds, evals, repeats) for fun in (trivial, compiled)]
    for name in peers[0]:
        print(f"| {size} | SciPy {name} | {peers[0][name]:.2f} | | {peers[1][name]:.2f} |")
    python, fast = (min(times.values()) for times in peers)
    for method in methods:
        cells = []
        for solve, fun, peer in (
            (minimize, trivial, python),
            (ask_and_tell, trivial, python),
            (minimize, compiled, fast),
        ):
            settings = {"method": method, "bounds": bounds, "max_evals": evals, "seed": 0}
            ours = microseconds(partial(solve, fun, x0, **settings), repeats)
            cells.append(f"{ours:.2f} ({peer / ours:.1f}x)")
        print(f"| {size} | {method} |", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[10, 200], help="numbers of variables")
    parser.add_argument("--evals", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args()
    print("Microseconds for each evaluation, and how many times less that is than SciPy's better time.\n")
    print("| variables | method | minimize (target 2x) | ask and tell | compiled objective (target 20x) |")
    print("|---|---|---|---|---|")
    for size in flags.sizes:
        report(size, flags.methods, flags.evals, flags.repeats)


if __name__ == "__main__":
    main()
