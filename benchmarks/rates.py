"""Evaluations per CPU second through `fit`, on one core, beside evosax's methods and SciPy's Nelder-Mead."""

import common  # isort: skip
import argparse
import subprocess
import sys

import numpy as np
import peers
import workloads

from gradless.network import Loss, Network, NetworkObjective, Rows, losses

BY_BATCHES = ("genetic", "pso", "differential-evolution", "nelder-mead", "nelder-mead-pso")
BY_MOVES = ("annealing", "coordinate", "cutting-angle")


def our_rate(work, method, seconds):
    """The whole of `fit` is timed, with its checks and its encoding.

    A first simplex is left out, as it is for SciPy, since its cheap evaluations would flatter a short run.
    """
    budget, uncounted = 5000, work.n_weights if method.startswith("nelder-mead") else 0
    first = work.model(method, max_evals=uncounted + 1).fit(work.inputs, work.labels)  # it compiles too
    while True:
        model = work.model(method, max_evals=budget + uncounted)
        spent = common.seconds(lambda: model.fit(work.inputs, work.labels)) - first.history_["seconds"][-1]
        if spent > seconds / 2 or model.n_evals_ < budget:
            return (model.n_evals_ - uncounted) / spent
        budget = int(budget * seconds / max(spent, seconds / 100))  # noise can outweigh a very short run


def target(work, method):
    if method in BY_MOVES:
        return 4 if len(work.labels) <= 150 else 6
    return 1.7 if work.n_weights >= 2410 else 2


def compare(name, methods, seconds):
    work = workloads.load(name)
    theirs = {}
    for method in ("pso", "genetic", "annealing", "differential-evolution"):
        evaluations, spent, _ = peers.evosax(peers.EVOSAX[method], work, seconds)
        theirs[f"evosax {peers.EVOSAX[method]}"] = evaluations / spent
    fastest = max(theirs.values())
    if name in "SML":
        evaluations, spent, _ = peers.nelder_mead("scipy", work, seconds)
        theirs["SciPy Nelder-Mead"] = evaluations / spent
    common.start_table(
        f"{name}: {work.n_weights} weights", "evaluations a second", "against evosax's fastest"
    )
    for peer, rate in theirs.items():
        common.print_row(peer, f"{rate:,.0f}", "")
    for method in methods:
        try:
            rate = our_rate(work, method, seconds)
        except ValueError as refusal:  # a simplex past the memory limit
            common.print_row(method, refusal, "")
            continue
        common.print_row(method, f"{rate:,.0f}", common.against(rate / fastest, target(work, method)))


def sgemm_products_a_second():
    square = np.random.default_rng(0).random((2000, 2000), np.float32)
    return len(square) ** 3 / common.seconds(lambda: square @ square, 5)


def share_of_sgemm():
    work, rng = workloads.load("L"), np.random.default_rng(0)
    network = Network(work.sizes, "logistic")
    rows = Rows(work.inputs, np.eye(work.sizes[-1])[work.labels], np.ones(len(work.labels)))
    objective = NetworkObjective(network, rows, Loss(losses.SIGMOID_SQUARES))
    points = rng.uniform(-1, 1, (500, network.n_weights))
    ours = 2 * work.n_products * len(points) / common.seconds(lambda: objective(points), 10)
    sgemm = 2 * sgemm_products_a_second()
    print(f"\nA full pass on L: {ours / 1e9:.0f} GFLOP/s, {ours / sgemm:.0%} of sgemm's (target 75%).")


def peak_megabytes(method, evaluations):
    """In a process of its own, which has no peer loaded."""
    code = (
        "import common, workloads; work = workloads.load('L');"
        f"work.model({method!r}, max_evals={evaluations}).fit(work.inputs, work.labels);"
        "print(common.peak_megabytes())"
    )
    return float(subprocess.check_output([sys.executable, "-c", code], cwd=sys.path[0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", default=list("SML"), help="S, M, L, or such as 5000x20-13-7-4"
    )
    parser.add_argument("--methods", nargs="+", default=BY_BATCHES + BY_MOVES)
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--memory", action="store_true", help="also the peak memory on L (Linux)")
    arguments = parser.parse_args()
    common.pin_to_one_core()
    for name in arguments.workloads:
        compare(name, arguments.methods, arguments.seconds)
    share_of_sgemm()
    if arguments.memory:
        common.start_table("peak MB on L (target 400)", "6,000 evaluations", "60,000")
        for method in arguments.methods:
            common.print_row(method, *(f"{peak_megabytes(method, count):.0f}" for count in (6000, 60_000)))


if __name__ == "__main__":
    main()
