"""A method of your own, in plain Python: the cross-entropy method, on a function and on a network."""

import numpy as np

from gradless import GradlessClassifier, load_dataset, minimize


class CrossEntropy:
    """Draw points from a normal distribution, and move it toward the best fifth of them."""

    def __init__(self, batch=50, rate=0.3):
        self.batch, self.rate = batch, rate

    def start(self, space, rng):
        self._mean, self._spread, self._rng = space.start, space.scale, rng

    def ask(self):
        return self._rng.normal(self._mean, self._spread, (self.batch, len(self._mean)))

    def tell(self, points, values):
        elite = points[np.argsort(values)[: self.batch // 5]]
        reach = np.sqrt(np.mean((elite - self._mean) ** 2, axis=0))
        self._spread = self._spread + self.rate * (reach - self._spread)
        self._mean = elite.mean(axis=0)


result = minimize(lambda x: np.sum((x - 1) ** 2), bounds=[(-5, 5)] * 5, method=CrossEntropy(), seed=0)
assert np.allclose(result.x, 1, atol=1e-3)

X, y = load_dataset("iris")
model = GradlessClassifier(method=CrossEntropy(batch=100), max_evals=10_000, random_state=0).fit(X, y)
assert model.score(X, y) > 0.9
print(f"minimum {result.fun:.1e}; training accuracy on iris {model.score(X, y):.1%}")
