"""Our evaluations a second against evosax's fastest method, PSO, on many shapes.

The last column is the most that any full pass could reach: evosax's time over that of the pass's
multiplications alone, at the machine's sgemm rate.
"""

import common  # isort: skip

import argparse

import peers
import rates
import workloads

SHAPES = (
    *("50x2-3-2", "100x5-7-3", "150x30-16-2", "300x8-5-2", "500x100-8-2", "700x33-13-7-5", "1000x3-50-2"),
    *("2000x500-17-3", "3000x16-21-11-9-26", "5000x20-100-10", "20000x50-33-4", "200000x10-9-2"),
    "1000000x6-11-3",
)
METHODS = [name for name in rates.BY_BATCHES + rates.BY_MOVES if name != "nelder-mead-pso"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=SHAPES)
    parser.add_argument("--seconds", type=float, default=1.0)
    arguments = parser.parse_args()
    common.pin_to_one_core()
    sgemm = rates.sgemm_products_a_second()
    common.start_table("shape", "evosax, us", *(f"`{method}`" for method in METHODS), "limit")
    for name in arguments.workloads:
        work = workloads.load(name)
        blocks = (250, 1000) if len(work.labels) >= 1000 else (1000,)
        runs = (peers.evosax("PSO", work, arguments.seconds, block=block) for block in blocks)
        theirs = max(evaluations / spent for evaluations, spent, _ in runs)
        ratios = {method: rates.our_rate(work, method, arguments.seconds) / theirs for method in METHODS}
        cells = (
            f"{ratio:.1f}" if ratio >= rates.target(work, method) else f"**{ratio:.2f}**"
            for method, ratio in ratios.items()
        )
        common.print_row(name, f"{1e6 / theirs:,.2f}", *cells, f"{sgemm / work.n_products / theirs:.1f}")
