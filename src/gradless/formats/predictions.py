"""The table that `gradless predict` writes."""

from typing import Any

import pandas as pd

from gradless.formats.parts import target_names


def predictions(model: Any, X: Any, *, probabilities: bool = False) -> pd.DataFrame:
    predicted = model.predict(X)
    if not hasattr(model, "classes_"):
        names = [f"prediction_{name}" for name in target_names(model)]
        return pd.DataFrame(predicted, columns=names if len(names) > 1 else ["prediction"])
    table = pd.DataFrame(
        {"prediction": pd.Series(predicted, dtype=object if predicted.dtype.kind in "fO" else None)}
    )
    if not probabilities:
        return table
    names = [f"probability_{label}" for label in model.classes_]
    return pd.concat([table, pd.DataFrame(model.predict_proba(X), columns=names)], axis=1)
