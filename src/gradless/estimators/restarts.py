"""Several independent runs that share a fit's budget, of which the best is kept."""

import contextvars
import dataclasses
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from gradless.estimators.budget import Budget, Outcome
from gradless.estimators.monitor import Monitor, Progress
from gradless.estimators.plan import Plan
from gradless.estimators.training import Result, train
from gradless.estimators.validation import Validator
from gradless.search import Limits, Method, Stop


def best_of_restarts(
    plan: Plan,
    method: Method,
    limits: Limits,
    *,
    restarts: int,
    threads: int,
    seed: int,
    validator: Validator | None,
    callback: Callable[[Progress], object] | None,
) -> Result:
    restarts = min(restarts, limits.max_evals or restarts, limits.max_iter or restarts)
    at_once = min(threads, restarts)
    monitor, seeds = Monitor(restarts, callback), np.random.SeedSequence(seed).spawn(restarts)

    def run(index: int) -> Result:
        share = dataclasses.replace(
            limits,
            max_evals=limits.max_evals and (limits.max_evals + index) // restarts,
            max_iter=limits.max_iter and (limits.max_iter + index) // restarts,
            max_time=limits.max_time and limits.max_time / math.ceil(restarts / at_once),
        )
        return train(plan, Budget(method, share, seeds[index], threads // at_once, monitor, index, validator))

    with monitor.catching_ctrl_c():
        results = _run_all(run, restarts, at_once, monitor)
    best = min(results, key=lambda result: _merit(result.outcome))
    in_all = best.outcome._replace(
        evaluations=sum(result.outcome.evaluations for result in results),
        iterations=sum(result.outcome.iterations for result in results),
        stop=monitor.halt or best.outcome.stop,
    )
    return best._replace(outcome=in_all)


def _merit(outcome: Outcome) -> float:
    return outcome.loss if outcome.curves is None else min(outcome.curves.validation_loss, default=np.inf)


def _run_all(run: Callable[[int], Result], restarts: int, threads: int, monitor: Monitor) -> list[Result]:
    def unless_halted(index: int) -> Result | None:
        try:
            return None if index and monitor.halt else run(index)
        except BaseException:
            monitor.halt = Stop.INTERRUPTED
            raise

    if threads == 1:
        return [result for index in range(restarts) if (result := unless_halted(index)) is not None]
    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(contextvars.copy_context().run, unless_halted, i) for i in range(restarts)]
        try:
            while wait(futures, timeout=0.1).not_done:  # an endless wait is deaf to Ctrl-C on Windows
                pass
        except KeyboardInterrupt:
            monitor.halt = Stop.INTERRUPTED
    return [result for future in futures if (result := future.result()) is not None]
