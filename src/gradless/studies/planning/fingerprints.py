"""What decides a run's result besides its problem and its method: our own code, and the machine."""

import os
import platform
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

from gradless.fingerprints import digest

_LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "pandas")


@cache
def our_source() -> str:
    """Digest gradless itself. Its version would miss a newer commit, or a method edited in a checkout."""
    # The order of paths and the ends of lines differ between systems, and a cluster may mix them.
    return digest(sorted(path.read_text("utf-8") for path in Path(__file__).parents[2].rglob("*.py")))


@cache
def machine() -> dict[str, str]:
    versions = {"gradless": sys.modules["gradless"].__version__, "Python": platform.python_version()}
    versions |= {library: version(library) for library in _LIBRARIES}
    processor = f"{platform.machine()} ({get_host_cpu_name()})"
    return {
        "hardware": f"{platform.system()}, {processor}, {os.cpu_count()} cores",
        "versions": ", ".join(f"{name} {number}" for name, number in versions.items()),
    }
