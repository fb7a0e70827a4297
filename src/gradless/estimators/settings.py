"""From an estimator's parameters to the checked settings of one fit."""

import functools
from numbers import Real
from typing import Any

import joblib
import numpy as np
from sklearn.utils import check_random_state

from gradless.data.inputs.shaping import Detail
from gradless.estimators import checks
from gradless.estimators.plans import EFFORTS
from gradless.estimators.plans.base import WEIGHT_LIMIT
from gradless.gpu import find_device
from gradless.methods import Coordinate, resolve_method
from gradless.search import Limits, Method
from gradless.search.limits import UNLIMITED, check_count

MAX_LEVELS = 2**16 - 1

_cores = functools.cache(joblib.cpu_count)  # asking takes as long as a small fit


def checked_search(model: Any, losses: tuple[str, ...]) -> tuple[Method, Limits]:
    if not callable(model.loss):
        checks.check_choice("loss", model.loss, losses, ", or pass a function")
    checks.check_choice("effort", model.effort, (*EFFORTS, None))
    checks.check_choice("output_layer", model.output_layer, ("searched", "least-squares"))
    if model.n_jobs is not None and check_count("n_jobs", model.n_jobs, least=-(2**31)) == 0:
        raise ValueError("n_jobs must not be 0. Use -1 for all the cores.")
    check_count("n_restarts", model.n_restarts)
    check_count("n_iter_no_change", model.n_iter_no_change)
    if find_device(model.device) and model.output_layer != "searched":
        raise ValueError('A least-squares output layer is solved on the CPU, so it needs device="cpu".')
    if model.init_range is not None:
        checks.checked_number("init_range", model.init_range, zero=False)
    if model.callback is not None and not callable(model.callback):
        raise ValueError(f"callback must be a function, not {model.callback!r}.")
    if model.callback_interval is not None:
        check_count("callback_interval", model.callback_interval)
    if (levels := model.weight_levels) is not None:
        if check_count("weight_levels", levels, least=3) % 2 == 0 or levels > MAX_LEVELS:
            raise ValueError(
                f"weight_levels must be odd and at most {MAX_LEVELS}, such as 3 or 255, not {levels}."
            )
        if model.output_layer != "searched":
            raise ValueError(
                "A least-squares output layer has free weights, so it cannot have weight_levels."
            )
    limits = Limits(
        model.max_evals, model.max_iter, model.max_time, model.target_loss, model.stall_evals, model.tol
    )
    return resolve_method(model.method), limits


def weight_bounds(model: Any) -> tuple[float, float] | None:
    """Only a plain search keeps them: the other ways to fit scale, merge, round or solve for weights."""
    if (given := model.weight_bounds) is None:
        return None
    pair = np.array([-given, given] if isinstance(given, Real) else given)
    if pair.shape != (2,) or pair.dtype.kind not in "iuf" or not (pair[0] <= 0 <= pair[1] > pair[0]):
        raise ValueError(
            f"weight_bounds must be a pair about zero, such as (-1, 1) or (0, 5), not {given!r}."
        )
    if model.effort not in (None, "plain") or model.weight_levels or model.output_layer != "searched":
        raise ValueError('weight_bounds needs effort="plain", a searched output layer and no weight_levels.')
    return max(float(pair[0]), -WEIGHT_LIMIT), min(float(pair[1]), WEIGHT_LIMIT)


def hidden_sizes(model: Any, is_warm: bool) -> tuple[int, ...] | None:
    """None leaves them to the plan."""
    before = model.network_.layer_sizes[1:-1] if is_warm else None
    if isinstance(model.hidden_layer_sizes, str) and model.hidden_layer_sizes == "auto":
        hidden = before
    else:
        hidden = checks.checked_sizes(model.hidden_layer_sizes)
    if hidden == () and model.output_layer != "searched":
        raise ValueError("With a least-squares output layer and no hidden layer, nothing is left to search.")
    if is_warm and hidden is not None:
        had, needed = model.network_.layer_sizes, (model.encoder_.n_inputs, *hidden, model._head.n_outputs)
        if had != needed:
            raise ValueError(
                f"warm_start goes on from a network of shape {had}, but these settings need {needed}."
            )
    return hidden


def effort_of(model: Any, method: Method, hidden: tuple[int, ...] | None, is_warm: bool) -> str:
    """The plan that the settings call for. The table or a budget may yet make "standard" into "quick"."""
    is_searched = model.output_layer == "searched"
    is_usual = isinstance(method, Coordinate) and is_searched and not model.early_stopping
    if is_warm or model.effort == "plain" or model.weight_bounds is not None:
        return "plain"
    if not is_usual:
        return "quick" if model.effort else "plain"
    has_plateaus = model.weight_levels or model.activation == "step" or callable(model.loss)
    has_choices = model.alpha == "auto" or hidden is None
    if has_plateaus or find_device(model.device) or model.n_restarts > 1 or not has_choices:
        return "quick"
    if hidden == ():  # a linear model is quick anyway
        return "standard"
    return model.effort or "standard"


def detail_of(model: Any, effort: str, hidden: tuple[int, ...] | None) -> Detail:
    if model.weight_levels:
        return Detail.CLIPS
    if hidden == ():
        return Detail.LINEAR
    return Detail.RAMPS if effort == "standard" else Detail.LOGS


def restarts_within(n_restarts: int, limits: Limits) -> int:
    """Each needs an evaluation and an iteration."""
    return min(int(n_restarts), limits.max_evals or UNLIMITED, limits.max_iter or UNLIMITED)


def seed_from(source: Any) -> int:
    if source is None or isinstance(source, int | np.integer | np.random.Generator):
        if isinstance(source, int | np.integer) and source < 0:
            raise ValueError(f"random_state must be zero or more, not {source}.")
        return int(np.random.default_rng(source).integers(2**31))
    return int(check_random_state(source).randint(2**31 - 1))


def threads_for(n_jobs: int | None) -> int:
    return 1 if n_jobs is None else min(joblib.effective_n_jobs(n_jobs), _cores())
