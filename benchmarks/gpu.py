"""Checks the GPU back end against the CPU's kernels, and times it beside evosax's Open_ES on the same card.

Compiling is left out for both. Our time is the whole of `fit` on the raw table, and the peer gets its table
standardised and on the card already.
"""

import argparse
import itertools
import time
from pathlib import Path

import jax  # before `common`, which would hold it to the CPU
import numpy as np
import optax
from common import print_row, start_table
from evosax.algorithms import Open_ES
from wide import fashion_mnist

from gradless import GradlessClassifier
from gradless.gpu import find_device
from gradless.gpu.objective import DeviceObjective
from gradless.network import Loss, Network, NetworkObjective, Rows, losses

# Members, rows in a sample, deviation and rate.
OPEN_ES_SETTINGS = list(itertools.product((512, 2048), (512,), (0.01, 0.03), (0.003, 0.01)))
GENERATIONS_A_CALL = 20


def check(split, device):
    """The largest gap between the card's values and the CPU kernels', for points and for moves."""
    rows, loss = Rows(split.X[:300], split.y[:300, None] * 1.0, np.ones(300)), Loss(losses.SOFTMAX_LOG)
    for hidden, activation in ((64,), "relu"), ((32, 16), "tanh"):
        network = Network((784, *hidden, 10), activation)
        anchor, each = network.initial_weights(0), np.arange(network.n_weights)
        chosen = np.random.default_rng(0).choice(each, 64)
        points = anchor + 0.5 * (each == chosen[:, None])
        on_card = DeviceObjective(network, rows, loss, device, 1e-3)
        found = on_card(points), on_card.values_of_moves(anchor, each, anchor + 0.5)[chosen]
        gap = np.abs(np.array(found) - NetworkObjective(network, rows, loss, 1e-3)(points)).max()
        print(f"{network}: the card and the CPU differ by {gap:.1e} at most.")
        assert gap < 1e-4


def second_fit(split, device, hidden, **settings):
    """A model and the seconds of its fit, once everything is compiled."""
    for _ in range(2):
        model = GradlessClassifier(hidden, device=device, random_state=0, **settings)
        began = time.perf_counter()
        model.fit(split.X, split.y)
    return model, time.perf_counter() - began


def fits(split, device):
    start_table(f"hidden units, on the {device}", "accuracy", "seconds", "generations")
    for hidden in (64,), (512,), (128, 64):
        model, seconds = second_fit(split, device, hidden, effort="quick")
        print_row(hidden, f"{split.accuracy(model):.1f}", f"{seconds:.2f}", model.n_iter_)
    model, _ = second_fit(split, device, (64,), effort="plain", method="pso", max_time=2)
    print(f"\n`pso` makes {model.n_evals_ / 2:,.0f} evaluations a second on all the rows.", flush=True)


def open_es(split, seconds, members, sample, deviation, rate):
    """Its accuracy after so many seconds, with Adam's step at a falling rate, in one compiled scan."""
    keys, start = jax.random.split(jax.random.key(0), 3), jax.nn.initializers.glorot_uniform()
    layers = [
        (start(keys[k], shape), np.zeros(shape[1], "f4")) for k, shape in enumerate([(784, 64), (64, 10)])
    ]

    def logits(layers, X):
        return jax.nn.relu(X @ layers[0][0] + layers[0][1]) @ layers[1][0] + layers[1][1]

    def loss(layers, X, y):
        return optax.softmax_cross_entropy_with_integer_labels(logits(layers, X), y).mean()

    step = optax.inject_hyperparams(optax.adam)(rate)
    method = Open_ES(members, layers, optimizer=step, std_schedule=optax.constant_schedule(deviation))
    params, table = method.default_params, jax.device_put((split.X, split.y.astype(np.int32)))

    @jax.jit
    def advance(state, count, rate, X, y):
        def generation(state, key):
            rows = jax.random.randint(key, (sample,), 0, len(y))
            points, state = method.ask(key, state, params)
            values = jax.vmap(loss, (0, None, None))(points, X[rows], y[rows])
            return method.tell(key, points, values, state, params)[0], None

        state.opt_state.hyperparams["learning_rate"] = rate
        return jax.lax.scan(
            generation, state, jax.random.split(jax.random.fold_in(keys[2], count), GENERATIONS_A_CALL)
        )[0]

    state, spent = method.init(keys[2], layers, params), 0.0
    for count in itertools.count():
        began = time.perf_counter()
        state = jax.block_until_ready(advance(state, count, np.float32(rate * (1 - spent / seconds)), *table))
        if count > 1:  # the first two may compile
            spent += time.perf_counter() - began
        if spent >= seconds:
            break
    return 100 * np.mean(logits(method.get_mean(state), split.new_X).argmax(axis=1) == split.new_y)


def peer(split, seconds):
    """Each setting gets a tenth of the time, and then the best one gets all of it."""
    start_table("Open_ES: members, rows, deviation, rate", "accuracy", "seconds")
    split, found = split.standardised(), {}
    for setting in OPEN_ES_SETTINGS:
        found[setting] = open_es(split, seconds / 10, *setting)
        print_row(setting, f"{found[setting]:.1f}", seconds / 10)
    best = max(found, key=found.get)
    print_row(best, f"{open_es(split, seconds, *best):.1f}", seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="check, gpu, cpu or peer; by default, all")
    parser.add_argument("--folder", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--seconds", type=float, default=30, help="for Open_ES at its best setting")
    arguments, device = parser.parse_args(), find_device("gpu")
    split = fashion_mnist(arguments.folder)
    parts = {
        "check": lambda: check(split, device),
        "gpu": lambda: fits(split, "gpu"),
        "cpu": lambda: fits(split, "cpu"),
        "peer": lambda: peer(split, arguments.seconds),
    }
    print(device.device_kind)
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
