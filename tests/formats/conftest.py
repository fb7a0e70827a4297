import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def mixed():
    """A frame with gaps, timestamps and text that is awkward in C, and two quantities that depend on it."""
    rng = np.random.default_rng(0)
    size, stamp = rng.normal(5, 2, 90), 1.7e9 + rng.uniform(0, 60, 90)
    city = rng.choice(np.array(['say "hi"', "*/ Köln /*", "a\\b??/", "Oslo", None], object), 90)
    X = pd.DataFrame(
        {
            "size */": np.where(rng.random(90) < 0.1, np.nan, size),
            'cit"é\n': city,
            "stamp\\": stamp,
            "flag": rng.choice(["yes", "no"], 90),
        }
    )
    return X, np.column_stack([size + (city == "Oslo") + (stamp - 1.7e9) / 20, 1e6 - size])
