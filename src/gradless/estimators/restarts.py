"""Runs a plan once for each restart, on one budget, and keeps the best network."""

import contextvars
import dataclasses
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from gradless.estimators.monitor import Monitor
from gradless.estimators.plans import Plan
from gradless.estimators.spec import TrainedNetwork
from gradless.estimators.trainer import Trainer
from gradless.search import Budget, Chain, Stop
from gradless.search.clock import now


def best_of_restarts(plan: Plan, seed: int, threads: int, monitor: Monitor) -> TrainedNetwork:
    count, limits = plan.spec.n_restarts, plan.spec.limits
    if not limits.has_budget:
        limits = dataclasses.replace(limits, max_evals=plan.default_evals() * count)
    seeds, at_once = np.random.SeedSequence(seed).spawn(count), min(threads, count)
    results: dict[int, TrainedNetwork] = {}

    def run_in_turn(first: int) -> None:
        """One thread's restarts. Each takes its part of the time left, so that overruns do not add up."""
        indices, seconds = range(first, count, at_once), limits.max_time
        for done, index in enumerate(indices):
            share = dataclasses.replace(
                limits,
                max_evals=limits.max_evals and (limits.max_evals + index) // count,
                max_iter=limits.max_iter and (limits.max_iter + index) // count,
                max_time=seconds and seconds / (len(indices) - done),
            )
            began, budget = now(), Budget(share, seeds[index])
            trainer = Trainer(plan.spec, budget, threads // at_once, monitor.observer(index, budget))
            if trained := _run(plan, trainer, monitor):
                results[index] = trained
            if monitor.stop or (seconds and (seconds := seconds - (now() - began)) <= 0):
                return

    if at_once == 1:
        run_in_turn(0)
    else:
        with ThreadPoolExecutor(at_once) as pool:
            futures = [pool.submit(contextvars.copy_context().run, run_in_turn, i) for i in range(at_once)]
            while not all(future.done() for future in futures):
                with monitor.catching():
                    wait(futures, timeout=0.1)  # an endless wait is deaf to Ctrl-C on Windows
    if not results:
        assert monitor.error is not None
        raise monitor.error
    alpha = float(np.median([result.alpha for result in results.values()]))
    best = min((results[index] for index in sorted(results)), key=lambda result: _rank(result, alpha))
    return best._replace(
        evaluations=sum(result.evaluations for result in results.values()),
        iterations=sum(result.iterations for result in results.values()),
        stop=Stop.INTERRUPTED if monitor.error else monitor.stop or best.stop,
    )


def _run(plan: Plan, trainer: Trainer, monitor: Monitor) -> TrainedNetwork | None:
    """After an error in a search, the halted stages are still taken to their end, to keep its work."""
    chain = None
    with monitor.catching():
        chain = Chain(plan.stages(trainer), trainer.budget)
    while chain is not None:
        with monitor.catching():
            trained: TrainedNetwork | None = chain.run()
            return trained
        if not monitor.has_begun:
            break
        chain.halt(Stop.INTERRUPTED)
    return None


def _rank(trained: TrainedNetwork, alpha: float) -> float:
    """Restarts may each have chosen a penalty, so they are compared under one `alpha`."""
    loss = trained.loss
    if trained.curves is not None:
        loss = min(trained.curves.validation_loss, default=np.inf)
    elif trained.penalty:
        loss += trained.penalty * (alpha / trained.alpha - 1)
    return np.inf if np.isnan(loss) else loss
