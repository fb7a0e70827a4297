"""Whole-process times of the commands: a large predict, --help, train iris, and oversized requests."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gradless.data.csv_writing import write_csv
from gradless.data.writing import atomic_write

GRADLESS = str(Path(sys.executable).with_name("gradless"))
IMPORTS = [sys.executable, "-c", "import sklearn.neural_network, pandas, numba"]
# pandas is handed the predictions, so it pays only for reading the table and writing the same output.
PANDAS = """
import numpy as np, pandas as pd
table = pd.read_csv("large.csv")
labels = np.array(["no", "yes"], object)[np.load("codes.npy")]
pd.DataFrame({"prediction": labels}).to_csv("peer.csv", index=False)
"""
OVERSIZED = [
    "train iris --hidden 100000,100000",
    "train iris --hidden 1000,1000 --method nelder-mead",
    "train iris --hidden 1000,1000 --method nelder-mead-pso",
    "train iris --hidden 1000,1000 --method cma-es",
    "train iris --hidden 1000 --method genetic --set population_size=1000000",
    "train names.csv --categorical name --scaling standard",
    "train names.csv --target name",
]


class Stopwatch:
    """Runs commands on one core, with their own cache of compiled code."""

    def __init__(self, folder, use_cpu_time, repeats):
        self.folder, self.use_cpu_time, self.repeats = folder, use_cpu_time, repeats
        self.environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels"), "OMP_NUM_THREADS": "1"}

    def once(self, command, code=0, memory=None):
        def confine():
            if hasattr(os, "sched_setaffinity"):
                os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
            if memory:
                resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

        command = [GRADLESS, *command.split()] if isinstance(command, str) else command
        started = self._now()
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, preexec_fn=confine, capture_output=True, text=True
        )
        if done.returncode != code or "not enough memory" in done.stderr:
            sys.exit(f"{command} ended with {done.returncode}: {done.stderr}")
        return self._now() - started

    def best(self, *commands):
        return np.min([[self.once(command) for command in commands] for _ in range(self.repeats)], axis=0)

    def _now(self):
        return sum(os.times()[2:4]) if self.use_cpu_time else time.perf_counter()


def write_table(path, rows, numbers, texts):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, numbers)).round(4)).add_prefix("x")
    label = np.where(table["x0"] + table["x1"] > 0, "yes", "no")
    for index in range(texts):
        table[f"text{index}"] = pd.Categorical.from_codes(
            rng.integers(4, size=rows), ["north", "south", "east", "west"]
        )
        table.loc[rng.random(rows) < 0.02, f"x{index}"] = np.nan
    if texts:
        table["when"] = np.datetime64("2024-01-01T00:00:00") + rng.integers(30_000_000, size=rows)
    with atomic_write(path) as file:
        write_csv(table.assign(label=label), file)


def predict_against_pandas(watch, rows, numbers, texts):
    folder = watch.folder
    write_table(folder / "small.csv", 1000, numbers, texts)
    write_table(folder / "large.csv", rows, numbers, texts)
    watch.once("train small.csv -o model --holdout 0")
    watch.once(predict := "predict model large.csv -o ours.csv")
    np.save(folder / "codes.npy", (pd.read_csv(folder / "ours.csv")["prediction"] == "yes").to_numpy(np.int8))
    ours, peer = watch.best(predict, [sys.executable, "-c", PANDAS])
    assert (folder / "ours.csv").read_bytes() == (folder / "peer.csv").read_bytes()
    what = f"`predict`, {rows:,} rows, {numbers} numbers"
    what += f" with gaps, {texts} texts and a date" if texts else ""
    return what, f"{ours:.2f} s, {ours / peer:.2f}x pandas' {peer:.2f} s", "2x"


def measure(watch, rows):
    yield "`gradless --help`", f"{watch.best('--help')[0]:.2f} s", "0.3 s"
    yield "`train iris`, first run", f"{watch.once('train iris -o model'):.1f} s", "15 s"
    ours, peer = watch.best("train iris -o model", IMPORTS)
    yield "`train iris`, warm", f"{ours:.2f} s, {ours / peer:.2f}x the imports' {peer:.2f} s", "1.5x"
    for numbers, texts in ((4, 0), (8, 2), (20, 0)):
        yield predict_against_pandas(watch, rows, numbers, texts)
    names = pd.DataFrame(
        {"name": [f"n{i}" for i in range(100_000)], "x": np.arange(100_000) % 7, "label": ["a", "b"] * 50_000}
    )
    names.to_csv(watch.folder / "names.csv", index=False)
    slowest = max(watch.once(command, code=2, memory=2 * 10**9) for command in OVERSIZED)
    yield f"slowest of {len(OVERSIZED)} oversized requests to be refused, in 2 GB", f"{slowest:.2f} s", "3 s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many runs counts")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, for a busy machine")
    arguments = parser.parse_args()
    print("| whole process, one core | measured | target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for row in measure(Stopwatch(Path(folder), arguments.cpu_time, arguments.repeats), arguments.rows):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
