"""The commands that list what is built in."""

import dataclasses
from typing import Any

from gradless.cli.console import print_json, print_rows
from gradless.cli.options import Json
from gradless.data.datasets import DATASETS


def methods(as_json: Json = False) -> None:
    """List the search methods, and the options that --set can change."""
    from gradless.methods import METHODS

    listed: list[dict[str, Any]] = [
        {
            "name": name,
            "summary": method.summary,
            "options": [
                {"name": field.name, "default": field.default, "meaning": field.metadata.get("meaning", "")}
                for field in dataclasses.fields(method)
            ],
        }
        for name, method in METHODS.items()
    ]
    if as_json:
        print_json(listed)
        return
    for method in listed:
        print(f"{method['name']}: {method['summary']}")
        print_rows([("", f"{o['name']}={o['default']}", o["meaning"]) for o in method["options"]])
        print()


def datasets(as_json: Json = False) -> None:
    """List the bundled datasets, with their credits."""
    if as_json:
        print_json([{"name": name, **dataset._asdict()} for name, dataset in DATASETS.items()])
        return
    rows = [(name, d.rows, d.features, d.classes, d.title) for name, d in DATASETS.items()]
    print_rows([("name", "rows", "features", "classes", "title"), *rows], "<>>>")
    print("\nFrom the UCI Machine Learning Repository, with thanks to:")
    for name, d in DATASETS.items():
        print(f"  {name}: {d.credit}. {f'doi:{d.doi}, ' if d.doi else ''}licence {d.licence}.")
