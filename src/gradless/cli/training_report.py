"""What `gradless train` says about its model."""

from typing import Any

from gradless.cli.console import print_rows
from gradless.cli.scores import describe_scores
from gradless.cli.sizes import describe_size
from gradless.data.problem import Problem
from gradless.data.wording import count, listing


def facts_of(problem: Problem, model: Any) -> dict[str, Any]:
    encoder = model.encoder_
    return {
        "data": problem.name,
        "format": problem.source["form"],
        "rows": len(problem.y),
        "numeric_columns": [encoder.titles[number.position] for number in encoder.numbers],
        "categorical_columns": [encoder.titles[category.position] for category in encoder.categories],
        "targets": problem.source["targets"],
        "task": problem.task,
        "classes": model.model_.classes,
        "notes": problem.notes,
        "layers": model.model_.sizes,
        "activation": model.activation_,
        "weights": sum(array.size for array in (*model.coefs_, *model.intercepts_)),
        "method": model.method.name,
        "loss_name": model.loss,
        "loss": model.loss_,
        "evaluations": model.n_evals_,
        "seconds": model.history_["seconds"].max(initial=0),  # without compilation
        "stop_reason": model.stop_reason_,
    }


def print_report(report: dict[str, Any]) -> None:
    columns = [
        count(len(report[f"{kind}_columns"]), f"{kind} column")
        for kind in ("numeric", "categorical")
        if report[f"{kind}_columns"]
    ]
    classes = report["classes"]
    task = report["task"] + ("" if classes is None else f", {len(classes)} classes ({listing(classes, 8)})")
    size, shape = count(report["rows"], "row"), "-".join(map(str, report["layers"]))
    rows = [
        ("Data", f"{report['data']}: {size}, {' and '.join(columns)} ({report['format']})"),
        ("Target", f"{listing(report['targets'])}: {task}"),
        ("Network", f"{shape}, {report['activation']}, {count(report['weights'], 'weight')}"),
    ]
    if scores := report["hidden_scores"]:
        scored = (f"{shape} scored {value:.3f}" for shape, value in scores.items())
        rows.append(("Hidden sizes", "; ".join(scored)))
    if size_facts := report["size"]:
        rows += _chip_rows(size_facts)
    seconds = report["seconds"]
    effort = f"{count(report['evaluations'], 'evaluation')} in "
    effort += f"{seconds:,.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.1f} ms"
    rows.append(("Search", f"{report['method']}: {effort} (stop: {report['stop_reason']})"))
    rows.append(("Training loss", f"{report['loss']:.4g} ({report['loss_name']})"))
    rows.append(("Training score", describe_scores(report["training"])))
    if held_out := report["held_out"]:
        rows += _held_out_rows(held_out)
    print_rows([*rows, ("Saved", f"{report['model']}, fitted on all {size}")])


def _chip_rows(size: dict[str, Any]) -> list[tuple[str, str]]:
    choice = f"the best of {size['designs_compared']} designs"
    rows = [("Integer export", f"{size['weight_bits']}-bit weights, {choice}. The scores below are its own.")]
    if size["left_out"]:
        rows.append(("Left out", listing(size["left_out"], 8)))
    return rows + describe_size(size)


def _held_out_rows(held_out: dict[str, Any]) -> list[tuple[str, str]]:
    rows = [("Held out", describe_scores(held_out))]
    if latest := held_out["latest"]:
        since = f"{latest['column']!r} from {latest['from']}"
        why = f"the latest rows, as the table is ordered in time: {since} (--time none overrules)"
        rows.append(("", why))
    shares = [
        f"{name} {share:.0%}" for name, share in held_out["column_importance"].items() if share >= 0.005
    ]
    return [*rows, ("What mattered", listing(shares, 8) if shares else "no column, beyond chance")]
