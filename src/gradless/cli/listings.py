"""The commands that list what is built in."""

import dataclasses
import inspect
import textwrap

from gradless.cli.console import print_json, print_rows
from gradless.cli.options import Json
from gradless.data.datasets import DATASETS


def methods(as_json: Json = False) -> None:
    """List the search methods, and the options that --set can change."""
    from gradless.methods import METHODS

    listed = [
        {
            "name": name,
            "summary": " ".join((inspect.getdoc(method) or "").partition("\n\n")[0].split()),
            "options": dataclasses.asdict(method()),
        }
        for name, method in METHODS.items()
    ]
    if as_json:
        return print_json(listed)
    for method in listed:
        options = " ".join(f"{key}={value}".replace(" ", "") for key, value in method["options"].items())
        print(method["name"])
        for paragraph in (method["summary"], f"Options: {options or 'none'}"):
            print(
                textwrap.fill(
                    paragraph, 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
                )
            )
    return None


def datasets(as_json: Json = False) -> None:
    """List the bundled datasets, with their credits."""
    if as_json:
        return print_json([{"name": name, **dataset._asdict()} for name, dataset in DATASETS.items()])
    rows = [(name, d.rows, d.features, d.classes, d.title) for name, d in DATASETS.items()]
    print_rows([("name", "rows", "features", "classes", "title"), *rows], "<>>>")
    print("\nFrom the UCI Machine Learning Repository, with thanks to:")
    for name, d in DATASETS.items():
        print(f"  {name}: {d.credit}. {f'doi:{d.doi}, ' if d.doi else ''}licence {d.licence}.")
    return None
