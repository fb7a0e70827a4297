"""Fair comparisons of methods, and the reproduction of the two papers."""
