"""What "auto" means. Each rule sees a table's shape alone, and was chosen on benchmarks/tables.py's TUNING."""


def hidden_sizes(n_rows: int, n_inputs: int, n_outputs: int) -> tuple[int, ...]:
    return (16,)


def alpha(loss: str, n_rows: int) -> float:
    return 1.0 if loss == "log" else 0.1
