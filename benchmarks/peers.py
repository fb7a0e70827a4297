"""The peers, each at its best: float32, rows on the last axis, and for evosax one compiled scan.

Each driver returns the evaluations made, the CPU seconds used and the lowest loss. Compiling is not timed.
"""

import contextlib
import itertools
import time

import numpy as np

POPULATION = 50
EVOSAX = {
    "genetic": "SimpleGA",
    "annealing": "SimulatedAnnealing",
    "pso": "PSO",
    "differential-evolution": "DifferentialEvolution",
    "cma-es": "Sep_CMA_ES",
}
# Where the loss is compared, each method gets the best of these. An empty one is evosax's default.
_STEPS = [{"step": step} for step in (0.01, 0.03, 0.1, 0.3)]
_HALF_WEIGHT = {f"differential_weight{end}": 0.5 for end in ("", "_min", "_max")}
SETTINGS = {
    "genetic": _STEPS,
    "annealing": _STEPS,
    "pso": [{}, *({"inertia_coeff": w, "cognitive_coeff": 1.49, "social_coeff": 1.49} for w in (0.729, 0.8))],
    "differential-evolution": [{}, *(_HALF_WEIGHT | {"crossover_rate": c} for c in (0.1, 0.9))],
    "cma-es": [{"std_init": size} for size in (0.03, 0.1, 0.3, 1.0)],
}


def table_of(work):
    """The inputs and the targets, with rows on the last axis."""
    targets = np.arange(work.sizes[-1])[:, None] == work.labels
    return np.ascontiguousarray(work.inputs.T, np.float32), targets.astype(np.float32)


def squared_error(work, tanh):
    """What some of the rows add to the workload's loss, summed over outputs, for NumPy or JAX."""

    def loss(weights, table):
        (signals, targets), used = table, 0
        for inputs, neurons in itertools.pairwise(work.sizes):
            end = used + neurons * inputs
            sums = weights[used:end].reshape(neurons, inputs) @ signals + weights[end : end + neurons, None]
            signals, used = 0.5 + 0.5 * tanh(0.5 * sums), end + neurons  # faster than exp in both libraries
        return ((signals - targets) ** 2).sum() / len(work.labels)

    return loss


def population_scorer(work, block):
    """Scores a population in JAX. A large table goes in blocks that stay in the cache: up to 200x faster."""
    import jax

    score, table = jax.vmap(squared_error(work, jax.numpy.tanh), (0, None)), table_of(work)
    if (count := len(work.labels) // block) < 4:
        return lambda points: score(points, table)
    blocks = [np.stack(np.split(part[:, : count * block], count, axis=1)) for part in table]
    rest = [part[:, count * block :] for part in table]
    return lambda points: jax.lax.map(lambda part: score(points, part), blocks).sum(0) + score(points, rest)


def evosax(name, work, seconds, *, block=1000, carry_on=False, step=0.1, **constants):
    """Without `carry_on`, each scan starts afresh, so that no run converges into slow subnormal numbers."""
    import jax
    import optax
    from evosax import algorithms

    score = population_scorer(work, block)
    options = (
        {"std_schedule": optax.constant_schedule(step)} if name in ("SimpleGA", "SimulatedAnnealing") else {}
    )
    method = getattr(algorithms, name)(POPULATION, jax.numpy.zeros(work.n_weights), **options)
    params, key = method.default_params.replace(**constants), jax.random.key(1)
    first = jax.random.uniform(key, (POPULATION, work.n_weights), minval=-1)
    if name in ("SimulatedAnnealing", "Sep_CMA_ES"):
        start = method.init(key, first[0], params)
    else:
        start = method.init(key, first, score(first), params)

    def generation(state, keys):
        points, state = method.ask(keys[0], state, params)
        return method.tell(keys[1], points, score(points), state, params)[0], None

    length = max(1, 10**9 // (POPULATION * work.n_weights * len(work.labels)))
    scan = jax.jit(lambda state, key: jax.lax.scan(generation, state, jax.random.split(key, (length, 2)))[0])
    scan = scan.lower(start, key).compile()
    state = jax.block_until_ready(scan(start, key))
    keys, evaluations, began = jax.random.split(key, 10**4), 0, time.process_time()
    for key in np.asarray(jax.random.key_data(keys)):
        state = jax.block_until_ready(
            scan(state if carry_on and evaluations else start, jax.random.wrap_key_data(key))
        )
        evaluations += length * POPULATION
        if time.process_time() - began >= seconds:
            break
    return evaluations, time.process_time() - began, float(state.best_fitness)


class _TimeUp(BaseException):
    pass


def nelder_mead(library, work, seconds):
    """SciPy's or NLopt's, restarted from the best point whenever it stops. The first simplex is not timed."""
    loss, table, size = squared_error(work, np.tanh), table_of(work), work.n_weights
    best, point = np.inf, np.random.default_rng(1).uniform(-1, 1, size)
    evaluations, began = -size - 1, np.inf

    def counted(weights, _gradient=None):
        nonlocal best, point, evaluations, began
        value = float(loss(weights.astype(np.float32), table))
        if value < best:
            best, point = value, weights.copy()
        evaluations += 1
        if evaluations == 0:
            began = time.process_time()
        if time.process_time() - began >= seconds:
            raise _TimeUp
        return value

    with contextlib.suppress(_TimeUp):
        while library == "scipy":
            from scipy.optimize import minimize

            simplex = point + np.vstack([np.zeros(size), np.eye(size)])
            options = {"maxiter": 10**9, "maxfev": 10**9, "adaptive": True, "initial_simplex": simplex}
            minimize(counted, point, method="Nelder-Mead", options=options | {"xatol": 0, "fatol": 1e-7})
        while True:
            import nlopt

            optimiser = nlopt.opt(nlopt.LN_NELDERMEAD, int(size))
            optimiser.set_min_objective(counted)
            optimiser.set_initial_step(1.0)
            optimiser.set_ftol_abs(1e-7)
            with contextlib.suppress(nlopt.RoundoffLimited):
                optimiser.optimize(point)
    return evaluations, time.process_time() - began, best
