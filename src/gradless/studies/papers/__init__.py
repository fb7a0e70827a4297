"""Each paper's printed figures, the protocol by which we repeat it, and the tests of its claims."""
