"""Time `gradless reproduce`, and two jobs against one, as whole commands with warm kernels.

All the parts together take several minutes. Name some to run only those.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

COMMAND = [sys.executable, "-c", "from gradless.cli import main; main()"]
STUDY = "compare australian balance cleveland glass --methods coordinate,annealing,genetic,pso"


def measure(arguments: str) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of a command and its workers, run in a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen([*COMMAND, *arguments.split(), "--out", folder], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
            time.sleep(0.1)
        if process.returncode:
            sys.exit(f"gradless {arguments} failed.")
        return time.perf_counter() - began, peak / 1e6


def ghosh() -> list[tuple[str, str, str]]:
    measure("reproduce ghosh")  # compiles
    seconds, _ = measure("reproduce ghosh")
    return [("`reproduce ghosh`", f"{seconds:.0f} s", "under 60 s")]


def both() -> list[tuple[str, str, str]]:
    seconds, megabytes = measure("reproduce")
    return [
        ("`reproduce`, both papers", f"{seconds:.0f} s", "under 600 s"),
        ("its peak memory", f"{megabytes:.0f} MB", "under 1,000 MB"),
    ]


def jobs() -> list[tuple[str, str, str]]:
    measure(f"{STUDY} --max-evals 100 --folds 2")  # compiles
    one, two = (measure(f"{STUDY} --max-evals 200000 --jobs {count}")[0] for count in (1, 2))
    return [("`compare`, two jobs against one", f"{one / two:.2f}x ({one:.0f} s, {two:.0f} s)", "1.7x")]


def main() -> None:
    parts = {"ghosh": ghosh, "both": both, "jobs": jobs}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in parts:
        parser.add_argument(f"--{name}", action="store_true", help="run this part")
    chosen = [name for name, wanted in vars(parser.parse_args()).items() if wanted] or list(parts)
    rows = [row for name in chosen for row in parts[name]()]
    print("| what | measured | target |\n|---|---:|---:|")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    main()
