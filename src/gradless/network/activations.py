"""The hidden units' activations."""

from gradless.compiling import inline
from gradless.network.elementary import sigmoid
from gradless.network.lanes import Lanes, fma, larger, smaller, where

ACTIVATIONS = ("relu", "logistic", "tanh", "step", "identity")
RELU, LOGISTIC, TANH, STEP, IDENTITY = range(len(ACTIVATIONS))

# Inputs, weights and signals saturate here, so that no sum of their products overflows float32.
# It is `INPUT_LIMIT` to a fitted model, which may not import Numba.
HUGE = 1e15


@inline
def saturate(z: Lanes) -> Lanes:
    return smaller(larger(z, -HUGE), HUGE)


@inline
def activate(activation: int, z: Lanes) -> Lanes:
    """Pass a constant `activation` from inside a hot loop, and the choice compiles away."""
    if activation == RELU:
        return smaller(larger(z, 0.0), HUGE)
    if activation == LOGISTIC:
        return sigmoid(z)
    if activation == TANH:
        return fma(sigmoid(z + z), 2.0, -1.0)
    if activation == STEP:
        return where(z > 0.0, 1.0, 0.0)
    return saturate(z)
