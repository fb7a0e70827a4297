"""Training a PyTorch module on any loss. PyTorch is the user's own: gradless never installs it."""

import contextlib
import dataclasses
import functools
import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, cast

import numpy as np
from scipy.optimize import OptimizeResult

from gradless.methods import EvolutionStrategy
from gradless.methods.registry import with_default
from gradless.minimizing.evaluating.call import one_number
from gradless.minimizing.evaluating.objectives import one_each
from gradless.minimizing.execution import Execution
from gradless.minimizing.problem.reading import read_variables
from gradless.minimizing.problem.variables import Variables
from gradless.minimizing.running.procedure import Earlier, Procedure
from gradless.minimizing.settings import Settings
from gradless.minimizing.trials import Trials
from gradless.search import Limits, Method, Objective
from gradless.search.clock import now
from gradless.search.objective import Points
from gradless.search.space import Vector

try:
    import torch
except ImportError:
    raise ImportError("gradless.torch trains PyTorch's modules, and PyTorch is not installed.") from None

MAX_EVALS = 10_000
_STRATEGY = EvolutionStrategy(sigma=0.7, ranks=False, momentum=0.0, schedule="linear")
_STEP = 0.4  # the learning rate, as a share of sigma
_MANY_WEIGHTS = 500  # among which curvature is much the same in any direction, and needs no pair to cancel it
_MOST_RESERVED = 200  # evaluations: among so many variables, no single trial rivals the strategy's mean
_PROBE_PAIRS, _MOST_PROBES, _SHRINKING = 8, 8, 3
_PROBES_SHARE = 0.25  # the most of the budget


def minimize_module(
    module: torch.nn.Module,
    loss: Callable[..., Any],
    method: Any = None,
    *,
    options: Mapping[str, Any] | None = None,
    max_evals: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    seed: Any = None,
    noisy: bool | None = None,
    vectorized: bool | None = None,
    callback: Callable[..., Any] | None = None,
    progress: bool = False,
) -> OptimizeResult:
    """Minimise a loss over the parameters of `module` that require gradients, and leave the result in them.

    Parameters
    ----------
    loss : callable
        `loss(module)` or `loss(module, seed)` returns a number. Parameters that are being compared get one
        seed, and the same draws from PyTorch's own generator.
    vectorized : bool, optional
        Whether to evaluate a population in one call of `loss`, through `torch.func.vmap`. By default it does
        unless that fails.
    method, options, max_evals, max_time, target, seed, noisy, callback, progress
        As in `minimize`. The defaults are "evolution-strategy", and 10,000 evaluations. Unless a settings
        object or a `sigma` is given, the first evaluations find how large a step the module can bear.

    Returns
    -------
    scipy.optimize.OptimizeResult
        As from `minimize`, with the parameters in one vector as `x`. Those that it came with are kept if the
        search ends clearly worse. After an exception, Ctrl-C included, the module holds the result so far.
    """
    loss_at, result = _LossAtPoints(module, loss, vectorized), None
    execution = Execution(callback=callback, progress=progress)
    try:
        with execution.keeping_the_work(), torch.no_grad():
            is_probed = not (isinstance(method, Method) or "sigma" in (options or ()))
            method = with_default(method, _STRATEGY)
            # The strategy's points stay far from its mean, which only a noisy search gives as its answer.
            if noisy is None and (loss_at.takes_seed or method is _STRATEGY):
                noisy = True
            budget = MAX_EVALS if max_evals is None and max_time is None else max_evals
            settings = Settings.checked(
                _scaled(read_variables(loss_at.start, None), loss_at.scales()),
                method=method,
                options=options,
                limits=Limits(budget, max_time=max_time, target=target),
                seed=seed,
                noisy=noisy,
                passes_seed=bool(noisy),
            )
            if method is _STRATEGY:
                settings = settings._replace(method=_suited(settings, options or {}))
            result = execution.finish(_procedure(settings, _Objective(loss_at, settings), is_probed))
            return result
    except BaseException as error:
        result = vars(error)["result"]
        raise
    finally:
        loss_at.write(loss_at.start if result is None else result.x)


class _Objective(Objective):
    """The loss as the search sees it. It makes no copy of the points, which may be large."""

    takes_batches = True

    def __init__(self, loss_at: "_LossAtPoints", settings: Settings) -> None:
        self.trials, self.is_noisy = Trials(len(loss_at.start)), settings.passes_seed
        self.generator = np.random.default_rng(settings.seed)
        self._loss_at, self._sample = loss_at, 0

    def use_sample(self, sample: int) -> None:
        self._sample = sample

    def __call__(self, points: Points) -> Vector:
        if not self.is_noisy:  # then each call draws anew, so that repeats can show noise
            self.use_sample(int(self.generator.integers(2**31)))
        values = one_each(self._loss_at(points, self._sample), len(points))
        self.trials.add(points, values, [self._sample] * len(points))
        return values


def _suited(settings: Settings, options: Mapping[str, Any]) -> Method:
    """The default strategy, with what the user's options left open fitted to them and to the module."""
    strategy = cast(EvolutionStrategy, settings.method)
    fitted: dict[str, Any] = {"learning_rate": _STEP * strategy.sigma}
    if len(settings.variables.start) >= _MANY_WEIGHTS:
        fitted["directions"] = "one-sided"
    return dataclasses.replace(strategy, **{name: fitted[name] for name in fitted if name not in options})


def _procedure(settings: Settings, objective: _Objective, is_probed: bool) -> Procedure:
    began = now()
    if is_probed:
        settings = settings._replace(
            variables=_scaled(settings.variables, _probed_scale(settings, objective))
        )
    earlier = Earlier(evaluations=len(objective.trials), seconds=now() - began)
    settings = settings._replace(most_reserved=_MOST_RESERVED, defends_start=True)
    return Procedure(settings, objective.trials, objective, earlier)


def _scaled(variables: Variables, scale: Vector) -> Variables:
    start = variables.start
    return dataclasses.replace(variables, hints=np.array([scale, start - scale, start + scale]))


def _probed_scale(settings: Settings, objective: _Objective) -> Vector:
    """Shrink the scale until some perturbation is no worse than the start.

    A new module gains from steps as large as its weights, which would wreck one that is trained.
    """
    start, scale = settings.variables.start, settings.variables.hints[0]
    began, size = now(), 1 + 2 * _PROBE_PAIRS
    for probe in range(1, _MOST_PROBES + 1):
        if settings.limits.fraction_spent(probe * size, 0, now() - began) > _PROBES_SHARE:
            break
        steps = _STRATEGY.sigma * scale * objective.generator.standard_normal((_PROBE_PAIRS, len(start)))
        objective.use_sample(int(objective.generator.integers(2**31)))
        at_start, *perturbed = objective(np.vstack([start, start + steps, start - steps]))
        if not np.isfinite(at_start) or any(value <= at_start for value in perturbed):
            break
        scale = scale / _SHRINKING
    return scale


class _Loss(torch.nn.Module):
    """The loss as a module's `forward`, since that is all that `functional_call` can call."""

    def __init__(self, module: torch.nn.Module, loss: Callable[..., Any]) -> None:
        super().__init__()
        self.module = module
        self.call = lambda *seed: loss(module, *seed)  # not the loss itself, which may have parameters too

    def forward(self, *seed: int, guard: Any = None) -> Any:
        with guard or contextlib.nullcontext():
            return self.call(*seed)


class _Refusing(torch.overrides.TorchFunctionMode):
    """`functional_call` swaps the parameters, so a loss that holds the originals would never change."""

    def __init__(self, originals: Iterable[torch.Tensor]) -> None:
        super().__init__()
        self._originals = set(map(id, originals))

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for given in (*args, *(kwargs or {}).values()):
            if not self._originals.isdisjoint(map(id, given if isinstance(given, list | tuple) else [given])):
                raise ValueError(
                    "The loss holds a parameter of its own, so it cannot be vectorized. Have it take every "
                    "parameter from the module that it is given."
                )
        return func(*args, **(kwargs or {}))


class _LossAtPoints:
    """The loss at each row of parameters."""

    def __init__(self, module: torch.nn.Module, loss: Callable[..., Any], vectorized: bool | None) -> None:
        if not isinstance(module, torch.nn.Module):
            raise TypeError(f"The module must be a torch.nn.Module, not {module!r}.")
        self._loss, self._vectorized, self.takes_seed = _Loss(module, loss), vectorized, _takes_seed(loss)
        tensors = self._parameters = [each for each in module.parameters() if each.requires_grad]
        # PyTorch's own tying would swap a submodule that is used twice two times, and fail to put it back.
        self._places = {
            name: parameter
            for prefix, owner in self._loss.named_modules()
            for name, parameter in owner.named_parameters(prefix, recurse=False, remove_duplicate=False)
            if parameter.requires_grad
        }
        self._guard: _Refusing | None = _Refusing(tensors)  # of the first population only, since it is slow
        self._sizes = [tensor.numel() for tensor in tensors]
        if not sum(self._sizes):
            raise ValueError("No parameter of the module requires a gradient, so there is nothing to train.")
        if any(tensor.is_complex() for tensor in tensors):
            raise ValueError("Complex parameters cannot be trained. Keep their two parts as real ones.")
        self._devices = {tensor.device for tensor in tensors} - {torch.device("cpu")}
        self.start = torch.cat([tensor.detach().cpu().double().flatten() for tensor in tensors]).numpy()

    def scales(self) -> Vector:
        """Each tensor's root mean square. One that starts at zero takes the median of the others'."""
        tensors = np.split(self.start, np.cumsum(self._sizes)[:-1])
        sizes = np.array([math.sqrt(values @ values / max(len(values), 1)) for values in tensors])
        typical = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        return np.repeat(np.where(sizes > 0, sizes, typical), self._sizes)

    def write(self, point: Vector) -> None:
        with torch.no_grad():
            for parameter, values in self._unpacked(point[None]).items():
                parameter.copy_(values[0])

    def __call__(self, points: Points, seed: int) -> Any:
        arguments = (seed,) if self.takes_seed else ()
        if self._vectorized is not False and len(points) > 1:
            keywords, self._guard = {"guard": self._guard}, None
            call = functools.partial(torch.func.functional_call, self._loss, tie_weights=False)
            together = torch.func.vmap(lambda values: call(values, arguments, keywords), randomness="same")
            try:
                batches = self._unpacked(points)
                with self._drawing_from(seed):
                    return together({name: batches[each] for name, each in self._places.items()})
            except Exception:  # if the fault is the loss's own, it comes again below
                if self._vectorized:
                    raise
                self._vectorized = False
        values = []
        for point in points:
            self.write(point)
            with self._drawing_from(seed):
                values.append(one_number(self._loss(*arguments)))
        return values

    def _unpacked(self, points: Points) -> dict[torch.Tensor, torch.Tensor]:
        """For each parameter, a batch of its values, with its type and on its device."""
        columns = torch.from_numpy(points).split(self._sizes, dim=1)
        return {
            parameter: values.to(parameter.dtype).to(parameter.device).reshape(len(points), *parameter.shape)
            for parameter, values in zip(self._parameters, columns, strict=True)
        }

    @contextlib.contextmanager
    def _drawing_from(self, seed: int) -> Iterator[None]:
        """Seed PyTorch's generators on the CPU and on the module's devices, and then put them back."""
        kind = next((device.type for device in self._devices), "cpu")
        with torch.random.fork_rng(self._devices, device_type=kind):
            torch.default_generator.manual_seed(seed)
            for device in self._devices:
                state = torch.Generator(device).manual_seed(seed).get_state()
                torch.get_device_module(device).set_rng_state(state, device)
            yield


def _takes_seed(loss: Callable[..., Any]) -> bool:
    """Whether its second parameter is named seed, or has no default."""
    if not callable(loss):
        raise TypeError(f"The loss must be a function of the module, not {loss!r}.")
    later = list(inspect.signature(loss).parameters.values())[1:]
    return bool(later) and (
        later[0].name == "seed"
        or (later[0].default is later[0].empty and later[0].kind < later[0].VAR_POSITIONAL)
    )
