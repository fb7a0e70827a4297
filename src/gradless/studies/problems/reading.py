"""From the ways in which a user names what to compare on, to tables and problems with names of their own."""

import os
import pkgutil
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gradless.data.problem import Problem as ReadTable
from gradless.studies.planning.problem import StudyProblem
from gradless.studies.problems.coco import coco_problems
from gradless.studies.problems.datasets import Dataset, read_dataset
from gradless.studies.problems.functions import Function
from gradless.studies.problems.simulators import Environment

Source = Dataset | StudyProblem  # A dataset becomes a problem once it has folds and scores.


def read_sources(sources: Any, **options: Any) -> list[Source]:
    """Read one, a list of them, or a dict of them by name. `options` are those of `read_problem`."""
    options = {name: value for name, value in options.items() if value is not None}
    found: list[Source] = []
    if isinstance(sources, Mapping):
        for name, source in sources.items():
            read = _read(str(name), source, options)
            for each in read:
                found.append(replace(each, name=f"{name} {each.name}" if len(read) > 1 else str(name)))
    elif isinstance(sources, list | tuple) and not _is_pair(sources):
        for place, source in enumerate(sources, 1):
            found += _read(f"data {place}", source, options)
    else:
        found = _read("data", sources, options)
    if not found:
        raise ValueError("There is no dataset to compare on.")
    if options and not any(isinstance(each, Dataset) for each in found):
        raise ValueError(f"{next(iter(options))} applies to tables, and the study has none.")

    uses = Counter(each.name for each in found)
    for place, each in enumerate(found):
        if uses[each.name] > 1 and isinstance(each, Dataset) and each.path:
            found[place] = replace(each, name=str(each.path))
    name, count = Counter(each.name for each in found).most_common(1)[0]
    if count > 1:
        raise ValueError(f"The dataset {name} is listed twice.")
    return found


def _is_pair(source: Any) -> bool:
    """Tell `(X, y)` and `(function, bounds)` from two sources."""
    if any(map(_is_environment, source)):
        return False
    whole = str | os.PathLike | ReadTable | Dataset | StudyProblem | tuple
    if len(source) != 2 or isinstance(source[0], whole):
        return False
    if isinstance(source[1], StudyProblem) or callable(source[1]):
        return False
    return not (isinstance(source, list) and isinstance(source[1], pd.DataFrame | tuple | str | os.PathLike))


def _read(name: str, source: Any, options: dict[str, Any]) -> list[Source]:
    if isinstance(source, str) and not Path(source).exists():
        if re.fullmatch(r"bbob(-[\w-]+)?(:.*)?", source):
            return [*coco_problems(source)]
        if source.startswith("gym:"):
            return [Environment(source.removeprefix("gym:"))]
        if re.fullmatch(r"[\w.]{2,}:\w+", source):
            name, source = source.partition(":")[2], _imported(source)
            return [replace(each, name=name) for each in _read(name, source, options)]
    if isinstance(source, tuple | list) and len(source) == 2 and callable(source[0]):
        source = Function(*source)
    if _is_environment(source):
        source = Environment(source)
    if isinstance(source, StudyProblem):
        return [replace(source, name=name) if source.name in ("", "<lambda>", "simulator") else source]
    if callable(source):
        raise ValueError(
            "A function needs its bounds or a start: give gradless.studies.Function(f, bounds). "
            "For one that makes an environment, give gradless.studies.Environment(f)."
        )
    return [read_dataset(name, source, options)]


def _is_environment(source: Any) -> bool:
    return all(callable(getattr(source, name, None)) for name in ("reset", "step"))


def _imported(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise ValueError(f"{name} is no file, and cannot be imported: {error}.") from error
