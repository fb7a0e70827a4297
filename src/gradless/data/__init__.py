"""Tables: reading files, deciding what their columns mean, and encoding them for a network."""

from gradless.data.datasets import DATASETS, load_dataset

__all__ = ["DATASETS", "load_dataset"]
