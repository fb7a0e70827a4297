"""Run every benchmark in turn, and print Markdown. It takes about an hour, on an otherwise idle machine.

uv run --group benchmark python benchmarks/run.py [NAME ...]
"""

import subprocess
import sys
from pathlib import Path

SCRIPTS = {
    "rates": ["--memory"],
    "shapes": [],
    "time_to_loss": [],
    "default_fit": [],
    "quick_fit": [],
    "budgets": [],
    "large_tables": [],
    "wide": [],
    "interfaces": [],
    "features": [],
    "overhead": [],
    "files": [],
    "studies": [],
    "accuracy": [],
    "objectives": [],
    "small_chips": [],
    "chip_sizes": ["--check"],
    "imported": [],
    "bbob": [],
    "minimizers": [],
    "control": [],
    "installs": [],
}

for name in sys.argv[1:] or SCRIPTS:
    print(f"\n## {name}", flush=True)
    folder = Path(__file__).with_name(name)
    script = folder if folder.is_dir() else folder.with_suffix(".py")
    subprocess.run([sys.executable, script, *SCRIPTS[name]], check=True)
