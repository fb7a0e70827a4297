"""Each feature through Python and through the command, on a small and a large input, beside a yardstick.

Python's time is a warm call's, and the command's a whole warm process's. A yardstick is a peer that does the
same job, or else the part of the job that no library could avoid. `first` times first runs, which compile.
"""

import common  # isort: skip

import argparse
import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize

import gradless
from gradless import GradlessClassifier, GradlessRegressor, formats

GRADLESS = str(Path(sys.executable).with_name("gradless"))
ROWS = {"small": 300, "large": 100_000}
LONG = 2.0  # seconds: a call that takes longer is not repeated


class Row(NamedTuple):
    feature: str
    python: Callable | None = None
    command: str | None = None
    yardstick: tuple[str, Callable] | None = None


def raw_table(rows):
    """Numbers with skew and gaps, a few and many categories, and a date; then a target of each kind."""
    rng = np.random.default_rng(rows)
    X = pd.DataFrame(rng.normal(size=(rows, 9)).round(3)).add_prefix("x")
    shop, day = rng.integers(rows // 20, size=rows), rng.integers(900, size=rows)
    signal = X.x0 * X.x1 + np.abs(X.x2) + np.sin(shop) + np.cos(day / 58) + rng.normal(0, 0.5, rows)
    X["income"] = np.exp(X.pop("x8") + 8).round(2).mask(rng.random(rows) < 0.05)
    X["city"] = rng.choice(["Köln", "Málaga", "Oslo", "Zürich"], rows)
    X["shop"], X["day"] = [f"shop {k}" for k in shop], pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D")
    targets = {"label": np.where(signal > 1, "yes", "no"), "amount": signal.round(3)}
    targets |= {"count": rng.poisson(np.exp(signal.clip(-3, 3) / 2)), "tall": np.where(X.x3 > 0, "yes", "no")}
    return X, pd.DataFrame(targets)


def write_arff(table, path):
    kinds = dict.fromkeys(table.select_dtypes("number"), "numeric") | {"day": "date yyyy-MM-dd"}
    header = "".join(f"@attribute {name} {kinds.get(name, 'string')}\n" for name in table)
    rows = table.assign(shop="'" + table["shop"] + "'").to_csv(index=False, header=False, na_rep="?")
    Path(path).write_text(f"@relation table\n{header}@data\n{rows}")


def files(size):
    X, y = raw_table(ROWS[size])
    table = X.assign(label=y.label)
    gradless.save(GradlessClassifier(effort="quick", random_state=0).fit(X[:300], y.label[:300]), "model")
    european = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
    for name, path, options in [
        ("CSV", "plain.csv", {}),
        ("CSV in Windows-1252, with decimal commas", "european.csv", european),
        ("CSV in UTF-16", "wide.csv", {"encoding": "utf-16", "sep": "\t"}),
        ("gzipped CSV", "packed.csv.gz", {}),
    ]:
        table.to_csv(path, index=False, **options)
        peer = functools.partial(pd.read_csv, path, parse_dates=["day"], **options)
        yield reading(name, path, peer)
    table.to_parquet("table.parquet")
    yield reading("Parquet", "table.parquet", lambda: pd.read_parquet("table.parquet"))
    table.to_excel("table.xlsx", index=False)
    yield reading("a workbook", "table.xlsx", lambda: pd.read_excel("table.xlsx", engine="calamine"))
    write_arff(table, "table.arff")
    yield reading("ARFF", "table.arff", lambda: pd.read_csv("plain.csv", parse_dates=["day"]))


def reading(name, path, peer):
    return Row(f"read {name}", lambda: gradless.read_table(path), f"evaluate model {path}", ("pandas", peer))


def fits(size):
    from catboost import CatBoostClassifier

    X, y = raw_table(ROWS[size])
    boosted = CatBoostClassifier(thread_count=1, verbose=0, cat_features=["city", "shop"])
    numeric_dates = X.assign(day=X["day"].astype("int64"))

    def fit(name, estimator, target, flags, yardstick=None, **settings):
        X.join(y[target.split(",")]).to_csv(f"{target}.csv", index=False)
        wanted = y[target.split(",")].squeeze()
        wanted = (wanted == "yes").astype(int) if "," in target else wanted
        model = estimator(random_state=0, **settings)
        command = f"train {target}.csv --target {target} -o model {flags}"
        return Row(name, lambda: model.fit(X, wanted), command, yardstick)

    classes = functools.partial(fit, estimator=GradlessClassifier, target="label")
    yield classes(
        "default fit", flags="", yardstick=("CatBoost", lambda: boosted.fit(numeric_dates, y.label))
    )
    yield classes("quick fit", flags="--effort quick", effort="quick")
    yield classes("a budget", flags="--max-evals 20000", max_evals=20_000)
    yield classes("F1", flags="--loss f1", loss="f1")
    yield classes("three levels", flags="--weight-levels 3", weight_levels=3)
    yield fit("several labels", GradlessClassifier, "label,tall", "--task multilabel")
    yield fit("regression", GradlessRegressor, "amount", "")
    yield fit("absolute error", GradlessRegressor, "amount", "--loss absolute", loss="absolute")
    yield fit("counts", GradlessRegressor, "count", "--loss poisson", loss="poisson")


def models(size):
    import onnxruntime

    X, y = raw_table(ROWS[size])
    X.assign(label=y.label).to_csv("label.csv", index=False)
    gradless.save(model := GradlessClassifier(random_state=0).fit(X, y.label), "model")
    yield Row("predict", lambda: model.predict(X), "predict model label.csv -o predictions.csv")
    yield Row("score", lambda: model.score(X, y.label), "evaluate model label.csv")
    yield Row("save and load", lambda: (gradless.save(model, "copy"), gradless.load("copy")))
    session = ("opening it", lambda: onnxruntime.InferenceSession("m.onnx"))
    yield Row("export ONNX", lambda: formats.export_onnx(model, "m.onnx"), "export model -o m.onnx", session)
    yield Row("export C", lambda: formats.export_c(model, "m.h"), "export model -o m.h")
    X = X.drop(columns=["day", "shop"])
    X.assign(label=y.label).to_csv("sensor.csv", index=False)
    gradless.save(model := GradlessClassifier(random_state=0).fit(X, y.label), "model")
    yield Row(
        "export integer C, tuned on the rows",
        lambda: formats.export_c(formats.quantize(model, X), "m.h"),
        "export model --integer --data sensor.csv -o m.h",
    )
    yield Row(
        "fit to 1 KB of flash",
        lambda: formats.fit_to_chip(GradlessClassifier(random_state=0), X, y.label, max_bytes=1024),
        "train sensor.csv --target label --max-bytes 1024 -o tiny",
    )


def rugged(x):
    return float(np.sum(x * x) + np.sum(np.abs(np.sin(3 * x[1:] + x[:-1]))))


def minimising(size):
    variables, budget = {"small": (3, 300), "large": (100, 20_000)}[size]
    start, bounds = np.linspace(1, 2, variables), [(-5, 5)] * variables
    settings = {"bounds": bounds, "max_evals": budget, "seed": 0}
    rng, ball = np.random.default_rng(0), optimize.NonlinearConstraint(lambda x: x @ x, 1, np.inf)

    def search(fun=rugged, **more):
        return lambda: gradless.minimize(fun, start, **settings, **more)

    def cma_es():
        import cma

        options = {"bounds": [-5, 5], "maxfevals": budget, "verbose": -9, "seed": 1}
        cma.fmin2(rugged, start, 2, options, restarts=9)

    def with_checkpoint():
        Path("checkpoint").unlink(missing_ok=True)
        search(checkpoint="checkpoint")()

    def ask_and_tell():
        optimizer = gradless.Optimizer(start, **settings)
        while not optimizer.done:
            optimizer.tell([rugged(x) for x in optimizer.ask()])
        optimizer.save("search")

    peer = "pycma", cma_es
    yield Row("minimise", search(), None, peer)
    yield Row("with a constraint", search(constraints=ball), None, peer)
    yield Row("with whole numbers", search(integrality=np.arange(variables) % 2), None, peer)
    yield Row("with noise", search(lambda x: rugged(x) + rng.normal()), None, peer)
    yield Row("with a callback", search(callback=lambda x: None), None, peer)
    yield Row("with a checkpoint", with_checkpoint, None, peer)
    yield Row("with a timeout", search(timeout=60), None, peer)
    yield Row("ask, tell and save", ask_and_tell, None, peer)
    yield Row("load that search", lambda: gradless.Optimizer.load("search"))
    yield Row("trials as a frame", lambda: search()().trials, None, peer)
    evaluations = {"small": 300, "large": 3000}[size]
    suite = {"small": "bbob:2", "large": "bbob:20"}[size]
    yield Row(
        f"a study of {suite}",
        lambda: gradless.compare(suite, ["auto", "cma-es"], max_evals=evaluations, repeats=2),
        f"compare {suite} --methods auto,cma-es --max-evals {evaluations} --repeats 2 --out study-{{}}",
    )


def controllers(size):
    import gymnasium

    from gradless.control import evaluate_controller

    name, steps = {"small": ("MountainCar-v0", 20_000), "large": ("Ant-v5", 60_000)}[size]

    def bare_steps(count):
        world = gymnasium.make(name)
        world.reset(seed=0)
        for action in [world.action_space.sample() for _ in range(100)] * (count // 100):
            if any(world.step(action)[2:4]):
                world.reset()

    def train(**more):
        return gradless.train_controller(name, max_steps=steps, episodes=0, seed=0, **more)

    alone = "the environment alone", lambda: bare_steps(steps)
    command = f"control {name} --max-steps {steps} --episodes 0 -o policy"
    yield Row(f"train on {name}", train, command, alone)
    yield Row("with memory", lambda: train(memory=4), f"{command} --memory 4", alone)
    yield Row("with a timeout", lambda: train(timeout=60), f"{command} --timeout 60", alone)
    controller = gradless.load("policy")
    yield Row(
        "score on 10 episodes",
        lambda: evaluate_controller(controller, name, episodes=10),
        f"evaluate policy {name} --episodes 10",
    )
    observation = gymnasium.make(name).reset(seed=0)[0]
    acting = "10,000 steps of the environment", lambda: bare_steps(10_000)
    yield Row("10,000 actions", lambda: [controller.act(observation) for _ in range(10_000)], None, acting)
    yield Row("export C", lambda: formats.export_c(controller, "p.h"), "export policy -o p.h")


def modules(size):
    import torch

    from gradless.torch import minimize_module

    torch.set_num_threads(1)
    width, budget = {"small": (8, 2000), "large": (256, 2000)}[size]
    X, y = torch.randn(128, 2 * width), torch.randint(4, (128,))
    module = torch.nn.Sequential(
        torch.nn.Linear(2 * width, width), torch.nn.Tanh(), torch.nn.Linear(width, 4)
    )

    def error_rate(module):
        return (module(X).argmax(dim=1) != y).float().mean()

    yield Row(
        f"a PyTorch module of {sum(each.numel() for each in module.parameters()):,} weights",
        lambda: minimize_module(module, error_rate, max_evals=budget, seed=0),
        yardstick=("its loss alone", torch.no_grad()(lambda: [error_rate(module) for _ in range(budget)])),
    )


FIRST_RUNS = {
    "`train`": [GRADLESS, "train", "iris", "-o", "model"],
    "`control`": [GRADLESS, "control", "CartPole-v1", "--max-steps", "2000", "-o", "policy"],
    "`compare`": [GRADLESS, "compare", "iris", "--methods", "genetic,annealing", "--out", "study"],
    "`minimize`": [
        sys.executable,
        "-c",
        "import gradless; gradless.minimize(lambda x: abs(x).sum(), [1, 2, 3])",
    ],
}


def run(command, **environment):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(f"{command} ended with {done.returncode}: {done.stderr}")


def first_runs():
    common.start_table("whole process", "first run, seconds", "second run")
    for name, command in FIRST_RUNS.items():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            once = functools.partial(run, command, NUMBA_CACHE_DIR=folder)
            common.print_row(name, *(f"{common.seconds(once, clock=time.perf_counter):.1f}" for _ in "12"))


def warm_seconds(function, is_warm):
    """The least of three calls, or of fewer long ones. Unless `is_warm`, a first call may compile."""
    times = []
    while len(times) < 3 and (sum(times) < LONG or (len(times) < 2 and not is_warm)):
        times.append(common.seconds(function, clock=time.perf_counter))
    return min(times)


def report(part, sizes):
    common.start_table(
        part.__name__, "input", "Python, s", "command, s", "yardstick, s", "Python / yardstick"
    )
    for size in sizes:
        timed = functools.cache(functools.partial(warm_seconds, is_warm=size != sizes[0]))
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for feature, python, command, yardstick in part(size):
                cells = [f"{timed(python):.3g}", "", "", ""]
                if command:
                    cells[1] = (
                        f"{timed(lambda: run([GRADLESS, *command.format(time.time_ns()).split()])):.3g}"
                    )
                if yardstick:
                    name, function = yardstick
                    cells[2:] = f"{name}: {timed(function):.3g}", f"{timed(python) / timed(function):.2f}"
                common.print_row(feature, size, *cells)


def main():
    parts = {part.__name__: part for part in (files, fits, models, minimising, controllers, modules)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts, "first"], help=", ".join([*parts, "first"]))
    parser.add_argument("--sizes", nargs="+", default=list(ROWS), choices=list(ROWS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    common.pin_to_one_core()
    for name in arguments.parts:
        first_runs() if name == "first" else report(parts[name], arguments.sizes)


if __name__ == "__main__":
    main()
