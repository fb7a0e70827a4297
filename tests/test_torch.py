"""Any module is trained on any loss, together where it can be, and keeps the result."""

import numpy as np
import pytest

import gradless
from gradless import minimize

torch = pytest.importorskip("torch", reason="needs PyTorch, which .ci/run installs")

from gradless.torch import minimize_module  # noqa: E402

X = torch.randn(200, 3, generator=torch.Generator().manual_seed(0))
Y = X @ torch.tensor([[1.0], [-0.5], [0.25]])


def new(*layers):
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(3, 1), *layers)


def squared(module):
    return (module(X.to(next(module.parameters()).dtype)) - Y).square().mean()


def on_a_minibatch(module, seed):
    rows = np.random.default_rng(seed).integers(len(X), size=16)
    return (module(X[rows]) - Y[rows]).square().mean()


def on_torchs_own_draws(module):
    rows = torch.randint(len(X), (16,))
    return (module(X[rows]) - Y[rows]).square().mean()


@pytest.mark.parametrize("loss", [squared, on_a_minibatch, on_torchs_own_draws])
def test_a_population_is_evaluated_together_or_singly_to_the_same_end(loss):
    calls, together, singly = [], new(), new()
    together.register_forward_hook(lambda *_: calls.append(1))
    generator = torch.get_rng_state()
    results = [minimize_module(together, loss, max_evals=2000, seed=0)]
    results.append(minimize_module(singly, loss, max_evals=2000, seed=0, vectorized=False))
    assert len(calls) < 400
    assert torch.equal(generator, torch.get_rng_state())
    for module, result in zip((together, singly), results, strict=True):
        assert result.nfev == 2000
        assert squared(module) < 0.01
        assert torch.nn.utils.parameters_to_vector(module.parameters()).tolist() == pytest.approx(
            result.x, abs=1e-6
        )


def test_a_loss_that_leaves_pytorch_is_evaluated_singly_unless_that_is_ruled_out():
    module = new()
    assert (
        minimize_module(module, lambda module: squared(module).item(), "cma-es", max_evals=600, seed=0).fun
        < 1e-3
    )
    with pytest.raises(RuntimeError, match="vmap"):
        minimize_module(module, lambda module: squared(module).item(), vectorized=True)


@pytest.mark.parametrize("joined", [lambda held: held[0], lambda held: torch.cat(tensors=held)])
def test_a_loss_may_hold_the_parameters_itself(joined):
    module = new()
    held = [module[0].weight]

    def loss(module):
        return (joined(held) - 0.5).square().sum() + module[0].bias.square().sum()

    minimize_module(module, loss, max_evals=1000, seed=0)
    assert loss(module) < 0.01
    with pytest.raises(ValueError, match="holds a parameter"):
        minimize_module(module, loss, vectorized=True)


def test_importing_gradless_is_enough_to_reach_it(monkeypatch):
    monkeypatch.delattr(gradless, "torch")
    assert gradless.torch.minimize_module is minimize_module


def test_no_evaluations_are_not_taken_for_the_default():
    with pytest.raises(ValueError, match="max_evals"):
        minimize_module(new(), squared, max_evals=0)


def test_frozen_and_shared_parameters_and_types_are_respected():
    module = new(shared := torch.nn.Linear(1, 1), torch.nn.Sequential(shared)).to(torch.bfloat16)
    frozen, parameters = module[0].bias.requires_grad_(False).clone(), list(module.parameters())
    before = squared(module)
    assert len(minimize_module(module, squared, max_evals=1000, seed=0, vectorized=True).x) == 5
    assert squared(module) < before / 3
    assert module[0].bias == frozen
    assert all(
        now is then and now.dtype == torch.bfloat16
        for now, then in zip(module.parameters(), parameters, strict=True)
    )
    with pytest.raises(ValueError, match="nothing to train"):
        minimize_module(module.requires_grad_(False), squared)


def test_after_ctrl_c_the_module_holds_the_result_so_far():
    module, values = new(), []

    def interrupted(module):
        if len(values) == 200:
            raise KeyboardInterrupt
        values.append(float(squared(module)))
        return values[-1]

    with pytest.raises(KeyboardInterrupt) as caught:
        minimize_module(module, interrupted, seed=0)
    assert module[0].weight[0].tolist() == pytest.approx(caught.value.result.x[:3], abs=1e-6)
    assert squared(module) < values[0] / 3


@pytest.mark.parametrize("vectorized", [False, True])
def test_minimize_takes_tensors_as_the_start_and_the_value(vectorized):
    centre = torch.tensor([1.0, 2.0], requires_grad=True)
    start = torch.zeros(2, dtype=torch.bfloat16, requires_grad=True)
    result = minimize(
        lambda x: (torch.as_tensor(x) - centre).square().sum(-1),
        start,
        vectorized=vectorized,
        max_evals=300,
        seed=0,
    )
    assert result.x == pytest.approx([1, 2], abs=1e-3)


def trained(width=24):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(3, width), torch.nn.Tanh(), torch.nn.Linear(width, 1))
    adam = torch.optim.Adam(module.parameters(), 0.02)
    for _ in range(60):
        adam.zero_grad()
        squared(module).backward()
        adam.step()
    return module


@pytest.mark.parametrize(
    ("loss", "width", "share"),
    [(squared, 24, 0.95), (on_a_minibatch, 24, 0.95), (squared, 128, 0.95), (on_a_minibatch, 128, 1)],
)
def test_a_trained_module_is_improved(loss, width, share):
    module = trained(width)
    before = squared(module)
    assert minimize_module(module, loss, max_evals=3000, seed=0).nfev == 3000
    assert squared(module) < share * before


@pytest.mark.parametrize(
    "settings",
    [
        {"max_evals": 20},
        {"max_evals": 60},
        {"max_evals": 100},
        {"max_evals": 500, "options": {"sigma": 3, "learning_rate": 3}},
        {"max_evals": 300, "method": "pso"},
        {"max_evals": 300, "method": "cma-es", "noisy": True},
        {"callback": lambda x: True},
    ],
)
def test_a_trained_module_never_comes_back_clearly_worse(settings):
    module = trained()
    before = squared(module)
    result = minimize_module(module, squared, seed=0, **settings)
    assert squared(module) < 1.05 * before
    assert result.fun == pytest.approx(squared(module).item(), rel=1e-3)
