"""A warm start that takes a network from the log loss to a loss on its decisions, such as a cost."""

import numpy as np

from gradless.estimators.plans import decisions
from gradless.estimators.plans.discrete import move_onto_grid
from gradless.estimators.plans.plain import PlainPlan
from gradless.estimators.spec import FitSpec, TrainedNetwork
from gradless.estimators.trainer import StagesThen, Trainer
from gradless.search import Limits
from gradless.search.space import Vector


class RetuningPlan(PlainPlan):
    """Moves the thresholds. A search on the rows' own mistakes would learn those rows, and little else."""

    @classmethod
    def suits(cls, spec: FitSpec) -> bool:
        may_retune = spec.warm_start and spec.warm_start.may_retune and not spec.needs_smooth_start
        return bool(may_retune and spec.decides_by_probabilities)

    def stages(self, trainer: Trainer) -> StagesThen[TrainedNetwork]:
        spec, network, steps = self.spec, self.network, None
        space = self.space((yield from self._probabilities(trainer)))
        if spec.weight_levels:
            space, steps = yield from move_onto_grid(
                self, trainer, network, spec.smooth, space.start, Limits()
            )
            space = space._replace(start=(yield from decisions.refit(trainer, network, spec.smooth, space)))
        weights = yield from decisions.decide(trainer, network, space)
        trained = yield from trainer.finish(network, spec.loss, space._replace(start=weights), share=0.0)
        return trained._replace(alpha=spec.smooth.alpha, steps=steps)

    def _probabilities(self, trainer: Trainer) -> StagesThen[Vector]:
        """The weights as they were, or refitted on the log loss if that does better on held-out rows."""
        spec, network = self.spec, self.network
        assert spec.warm_start is not None
        start, count = spec.warm_start.weights.copy(), decisions.count_held_out(spec.n_rows)
        if not count:
            return start
        order = np.random.default_rng(trainer.budget.seed.spawn(1)[0]).permutation(spec.n_rows)
        held_out, rest = spec.smooth.take(order[:count]), spec.smooth.take(order[count:])
        refitted = yield from decisions.refit(trainer, network, rest, self.space(start))
        if not decisions.is_better(trainer.budget, network, held_out, refitted, start):
            return start
        return (yield from decisions.refit(trainer, network, spec.smooth, self.space(refitted)))
