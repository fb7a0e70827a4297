import importlib
import sys
import types

import numpy as np
import pandas as pd
import pytest

from gradless.fingerprints import fingerprint, in_use

METHOD = """
import threading
from walker_constants import STEP
from walker_base import Base

CALLS = []
LOCK = threading.Lock()

def shrink(step):
    return step / 2

class Walker(Base):
    size = 3

    def ask(self):
        with LOCK:
            CALLS.append(1)
        return shrink(STEP) * self.size
"""
FILES = {"walker": METHOD, "walker_constants": "STEP = 0.5\n", "walker_base": "class Base:\n    rate = 1\n"}


@pytest.fixture
def load(tmp_path, monkeypatch):
    def forget():
        for name in FILES:
            sys.modules.pop(name, None)

    def write_and_import(files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("walker").Walker()

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield write_and_import
    forget()


def test_a_method_keeps_its_fingerprint_through_use_and_a_new_import(load):
    walker = load(FILES)
    before = fingerprint(walker)
    with in_use([walker]):
        walker.ask()
    assert fingerprint(walker) == before == fingerprint(load(FILES))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("walker", "step / 2", "step / 3"),
        ("walker", "size = 3", "size = 4"),
        ("walker_constants", "0.5", "0.6"),
        ("walker_base", "rate = 1", "rate = 2"),
    ],
)
def test_an_edit_to_any_file_of_a_method_is_seen(load, file, old, new):
    assert fingerprint(load(FILES)) != fingerprint(load({file: FILES[file].replace(old, new)}))


def test_values_that_were_read_or_assigned_are_seen_though_no_file_of_code_changed(load, tmp_path):
    reads = "import json\nSTEP = json.loads(open(__file__ + '.json').read())\nSIZE = 1\n"
    method = METHOD.replace("import threading", "import threading, walker_constants")
    method = method.replace("* self.size", "* self.size * walker_constants.SIZE")
    seen = set()
    for step in ("0.5", "0.6"):
        (tmp_path / "walker_constants.py.json").write_text(step)
        seen.add(fingerprint(walker := load(FILES | {"walker": method, "walker_constants": reads})))
    for owner, name in [
        (sys.modules["walker"], "STEP"),
        (sys.modules["walker_constants"], "SIZE"),
        (type(walker), "size"),
    ]:
        setattr(owner, name, 7)
        seen.add(fingerprint(walker))
    assert len(seen) == 5


def test_code_that_was_imported_before_an_edit_does_not_pass_for_the_new_code(load, tmp_path):
    stale = load(FILES)
    (tmp_path / "walker.py").write_text(METHOD.replace("step / 2", "step / 3"))
    assert fingerprint(stale) != fingerprint(load({}))


def typed_in(source):
    notebook = types.ModuleType("__main__")
    exec(source, vars(notebook))
    return fingerprint(notebook.Walker())


def test_a_class_in_a_notebook_depends_on_what_it_uses_and_nothing_else():
    source = "STEP = 1\nREPEATS = 2\nclass Walker:\n    size = 3\n    def ask(self): return STEP + 4"
    assert typed_in(source) == typed_in(source.replace("REPEATS = 2", "\nREPEATS = 5"))
    for old, new in [("STEP = 1", "STEP = 9"), ("size = 3", "size = 9"), ("+ 4", "- 4")]:
        assert typed_in(source) != typed_in(source.replace(old, new))


def test_closures_and_options_count():
    def loss(weight):
        return lambda y, outputs: weight * outputs

    assert fingerprint(loss(1)) == fingerprint(loss(1)) != fingerprint(loss(2))


def test_one_cell_a_name_or_the_order_of_rows_changes_a_table():
    table = pd.DataFrame({"a": [1.0, np.nan, 3.0], "b": ["x", "y", None]})
    others = [
        table.replace(3.0, 3 + 1e-12),
        table.replace("y", "z"),
        table[::-1],
        table.rename(columns=str.upper),
    ]
    assert fingerprint(table) == fingerprint(table.copy().set_axis([7, 8, 9]))
    assert len({fingerprint(other) for other in [table, *others]}) == 5


def test_the_order_of_categories_counts():
    sizes = pd.Series(["small", "large"], dtype="category")
    assert fingerprint(sizes) != fingerprint(sizes.cat.reorder_categories(["small", "large"]))
