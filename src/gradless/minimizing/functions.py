"""`minimize` and `minimize_on_simplex`."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from gradless.compiling import require_memory
from gradless.methods.cutting_angle import OnUnitSimplex
from gradless.minimizing.evaluating.call import Call
from gradless.minimizing.execution import Execution
from gradless.minimizing.problem.reading import read_variables
from gradless.minimizing.settings import Settings
from gradless.search import Limits
from gradless.search.limits import check_count

Function = Callable[..., Any]


def minimize(
    fun: Function,
    x0: Any = None,
    args: Any = (),
    method: Any = None,
    *,
    bounds: Any = None,
    variables: Mapping[str, Any] | None = None,
    integrality: ArrayLike | None = None,
    constraints: Any = None,
    options: Mapping[str, Any] | None = None,
    max_evals: int | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    seed: Any = None,
    noisy: bool | None = None,
    pass_seed: bool = False,
    callback: Function | None = None,
    progress: bool = False,
    vectorized: bool = False,
    workers: Any = 1,
    timeout: float | None = None,
    on_error: str = "raise",
    checkpoint: str | os.PathLike[str] | None = None,
) -> OptimizeResult:
    """Minimise `fun(x, *args)` without derivatives.

    >>> minimize(lambda x: (x[0] - 2) ** 2, bounds=[(-5, 5)], seed=0).x.round(3)
    array([2.])

    Parameters
    ----------
    fun : callable
        Takes a float64 vector of its own and returns a number. A value that is not finite counts as the
        worst. A function compiled with `numba.njit` is called from the compiled loop.
    x0 : array_like, optional
        The start. It defaults to the centre of the bounds, and is moved inside them.
    args : tuple
        Further arguments of `fun`.
    method : str or object, optional
        A name, a settings object from `gradless.methods`, or your own object with `ask` and `tell`. The
        default is "auto".
    bounds : sequence of (lower, upper), or scipy.optimize.Bounds, optional
        None leaves a side open. Equal bounds fix a variable.
    variables : mapping, optional
        In place of bounds: a `Real`, an `Integer` or a `Choice` for each name. Points are then dictionaries.
    integrality : array_like, optional
        1 for each variable that takes whole numbers only.
    constraints : optional
        One or a list of SciPy's `NonlinearConstraint`, `LinearConstraint` and dictionaries.
    options : mapping, optional
        The method's options, such as `{"population_size": 40}`. With no method they go to
        "nelder-mead" for up to 10 free variables, and to "coordinate" for more.
    max_evals, max_iter, max_time : optional
        Budgets of evaluations, of the method's own iterations, and of seconds. With none of the three,
        1,000 evaluations for each variable.
    target : float, optional
        Stop at this value or below.
    seed : int or numpy.random.Generator, optional
        Makes the run repeatable.
    noisy : bool, optional
        Whether one point can give different values. By default, up to three counted repeats find out.
    pass_seed : bool
        Call `fun(x, *args, seed=n)`, with one `n` for the points that are being compared.
    callback : callable, optional
        Called after each iteration with the best point, or with a result if its one parameter is named
        `intermediate_result`. Return True or raise StopIteration to stop.
    progress : bool
        Show a bar on standard error.
    vectorized : bool
        `fun` takes a batch of points as the rows of an array, and returns one value for each.
    workers : int, executor or callable
        Evaluate on this many processes (-1 for all cores), on an executor or a Dask client, or through a
        function like `map`.
    timeout : float, optional
        Seconds after which an evaluation is ended and counts as failed. It then runs in another process.
    on_error : "raise" or "skip"
        Whether an exception in an evaluation ends the search, or counts as a failed evaluation.
    checkpoint : path, optional
        Keep each result in this file as it comes, and resume from the file if it exists, under this call's
        budgets and target.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With `x`, `fun`, `maxcv`, `noisy`, `standard_error`, `nfev`, `nit`, `success`, `status`, `message`,
        `stop_reason`, `history`, `trials` and `lower_bound`. Any exception that leaves this function,
        Ctrl-C included, carries the work so far as `error.result`: None if the search had not begun.
    """
    execution = Execution(
        vectorized=vectorized,
        workers=workers,
        timeout=timeout,
        checkpoint=checkpoint,
        callback=callback,
        progress=progress,
    )
    with execution.keeping_the_work():
        settings = Settings.checked(
            read_variables(x0, bounds, integrality, variables),
            method=method,
            options=options,
            limits=Limits(max_evals, max_iter, max_time, target),
            seed=seed,
            noisy=noisy,
            constraints=constraints,
            passes_seed=pass_seed,
        )
        if not callable(fun):
            raise TypeError(f"The objective must be a function, not {fun!r}.")
        if on_error not in ("raise", "skip"):
            raise ValueError(f'on_error must be "raise" or "skip", not {on_error!r}.')
        functions = settings.constraints.functions if settings.constraints else ()
        args = args if isinstance(args, tuple) else (args,)
        call = Call(fun, args, functions, pass_seed, skips_errors=on_error == "skip")
        return execution.run(call, settings, has_seed=seed is not None)


def minimize_on_simplex(
    fun: Function,
    size: int,
    args: Any = (),
    *,
    tol: float = OnUnitSimplex.tol,
    snap: float = OnUnitSimplex.snap,
    max_memory: float = OnUnitSimplex.max_memory,
    max_evals: int | None = None,
    max_time: float | None = None,
    callback: Callable[..., Any] | None = None,
) -> OptimizeResult:
    """Minimise `fun(x, *args)` over `size` non-negative variables that sum to 1, by the cutting angle method.

    `fun` must be positive, increasing and positively homogeneous: `fun(t * x) == t * fun(x)` for t > 0.
    Values that contradict this raise ValueError. The result has a certified `lower_bound`.

    >>> minimize_on_simplex(lambda x: max(x[0], 3 * x[1]), 2).x.round(3)
    array([0.75, 0.25])

    Parameters
    ----------
    tol : float
        Stop once the best value is this close to the lower bound.
    snap : float
        Coordinates below this are first tried at zero. With 0 the loop is the paper's, which can stall.
    max_memory : float
        The cap on the saw-tooth's memory, in MiB. The bound still holds when it ends the search.
    max_evals, max_time, callback
        As in `minimize`.
    """
    size = check_count("size", size)
    method = OnUnitSimplex(tol=tol, snap=snap, max_memory=max_memory)
    require_memory(8.0 * size**2, f"The saw-tooth of {size:,} variables", "Use minimize instead.")
    limits: dict[str, Any] = {"max_evals": max_evals, "max_time": max_time, "callback": callback}
    return minimize(fun, np.arange(size) == 0, args, method, bounds=Bounds(0, 1), noisy=False, **limits)
