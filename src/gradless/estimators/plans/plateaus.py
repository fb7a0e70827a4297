"""Steps in the loss, the units or the weights make plateaus, so a search starts without them."""

from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans import thresholds
from gradless.estimators.plans.base import Plan
from gradless.estimators.plans.discrete import move_onto_grid
from gradless.estimators.spec import TrainedNetwork
from gradless.estimators.trainer import StagesThen, Trainer
from gradless.network import Network
from gradless.search import Limits, Space

_SOFT_STEP_SHARE = 1 / 16  # of the penalty on sigmoids that stand in for steps, so that they grow steep


def smoothed(plan: Plan) -> tuple[Network, TrainingLoss]:
    """The network and the loss to start on."""
    network, smooth = plan.network, plan.spec.smooth
    if network.activation != "step":
        return network, smooth
    return Network(network.layer_sizes, "logistic"), smooth._replace(hidden_share=_SOFT_STEP_SHARE)


def finish_from_smooth(
    plan: Plan,
    trainer: Trainer,
    network: Network,
    smooth: TrainingLoss,
    space: Space,
    pinning_limits: Limits,
) -> StagesThen[TrainedNetwork]:
    """From weights that suit the `smoothed` network and loss, to the ones that were asked for."""
    spec, loss, steps = plan.spec, plan.spec.loss, None
    if spec.weight_levels:
        space, steps = yield from move_onto_grid(plan, trainer, network, smooth, space.start, pinning_limits)
    if loss.is_on_decisions and spec.needs_smooth_start and not spec.solves_output_layer:
        space = space._replace(start=thresholds.shifted(network, space, loss))
    if spec.smooth is loss:  # the size of a step unit's weights has no effect, so it is not penalised
        loss = smooth._replace(hidden_share=0.0 if spec.activation == "step" else 1.0)
    trained = yield from trainer.finish(plan.network, loss, space)
    return trained._replace(alpha=smooth.alpha, steps=steps)
