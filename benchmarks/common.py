"""What the benchmarks share. Import it first: it holds the maths libraries to one thread."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", JAX_PLATFORMS="cpu")

import time
from pathlib import Path


def pin_to_one_core():
    """JAX sizes its thread pool from the cores that it may use."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def seconds(function, repeats=1, clock=time.process_time):
    """The shortest of some timed calls."""
    times = []
    for _ in range(repeats):
        began = clock()
        function()
        times.append(clock() - began)
    return min(times)


def peak_megabytes():
    """Linux's high-water mark for this process. getrusage's would include the parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def start_table(*headings):
    print()
    print_row(*headings)
    print("|---" * len(headings) + "|")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def against(ratio, target):
    """A ratio, with a mark if it falls short."""
    return f"{ratio:.2f}x" + ("" if ratio >= target else f" (short of {target:g}x)")
