"""Opening a saved search of format 1, which had real variables and an exact objective, and no trials."""

from typing import Any

import numpy as np

from gradless.search.objective import Points
from gradless.search.space import FAR, Vector


def migrated(
    method: str | None,
    options: dict[str, Any],
    start: Vector,
    lower: Vector,
    upper: Vector,
    max_evals: int,
    target: float | None,
    seed: int,
    earlier: int,
    told: Vector,
    waiting: Points,
    handed_out: int,
    best: Vector,
    best_value: Vector,
) -> dict[str, Any]:
    """The fields of the present format. Replaying the values gives the trials their points."""
    size, free = len(start), np.flatnonzero(lower < upper)
    is_boxed = (lower < upper) & (upper - lower < FAR)
    scale = np.where(is_boxed, (upper - lower) / 5, np.maximum(np.abs(start), 1.0) / 2)
    hints = scale, np.where(is_boxed, lower, start - 2 * scale), np.where(is_boxed, upper, start + 2 * scale)

    def with_fixed(vectors: Points) -> Points:
        rows = np.tile(start, (len(vectors), 1))
        rows[:, free] = vectors[:, : len(free)]
        return rows

    return {
        "method": method,
        "options": options | ({"clip": True} if method in ("nelder-mead", "nelder-mead-pso") else {}),
        "limits": [{"max_evals": earlier + max_evals, "target": target}],
        "seed": seed,
        "noisy": False,
        "passes_seed": False,
        "workers": 1,
        "fingerprints": {},
        "start": start,
        "lower": lower,
        "upper": upper,
        "hints": np.array(hints),
        "kinds": ["real"] * size,
        "names": None,
        "choices": {},
        "has_constraints": False,
        "is_equality": None,
        "earlier": earlier,
        "earlier_best": np.empty((0, size + 1)),
        "told": told,
        "events": np.empty((0, 3)),
        "own_points": np.empty((0, size)),
        "unkept": earlier,
        "points": np.empty((0, size)),
        "responses": np.empty((0, 1)),
        "samples": np.empty(0),
        "errors": {},
        "best": np.column_stack([with_fixed(best[None]), best_value])[: int(np.isfinite(best_value[0]))],
        "next_point": with_fixed(waiting[:1]),
        "out": list(range(handed_out)),
        "out_points": with_fixed(waiting[:handed_out]),
    }
