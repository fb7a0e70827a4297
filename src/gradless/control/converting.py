"""Between a policy with weights, as training has them, and a `Controller`."""

from typing import Any

import numpy as np

from gradless.control.episodes import Array
from gradless.control.policy import REACH, Policy
from gradless.control.spaces import Spaces
from gradless.data.inputs.encoding import Encoder, Number
from gradless.data.inputs.scaling import Scaler
from gradless.model import Controller, Dense
from gradless.model.parts import input_names


def policy_of(controller: Controller) -> Policy:
    numbers = controller.head.quantities
    spaces = Spaces(controller.observations, controller.actions, tuple(numbers.low), tuple(numbers.high))
    return Policy(spaces, controller.sizes[1:-1], controller.n_memory, controller.activation)


def controller_of(policy: Policy, weights: Array, offset: Array, scale: Array, **record: Any) -> Controller:
    names, reach = tuple(input_names(policy.spaces.observations)), np.full(policy.n_observed, REACH)
    low, high = offset - 2 / scale, offset + 2 / scale
    scaler = Scaler(offset, scale, offset, low, high, np.zeros(0, np.intp), -reach, reach)
    return Controller(
        Encoder(len(names), names, tuple(map(Number, range(len(names)))), (), scaler),
        tuple(map(Dense, *policy.network.unpack(weights))),
        policy.network.activation,
        head=policy.head,
        observations=policy.spaces.observations,
        actions=policy.spaces.actions,
        **record,
    )
