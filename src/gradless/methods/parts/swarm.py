"""The particle swarm update, equations 4 and 5 of Kocer, Merdan and Ibrahim (2018)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.parts.population import Matrix, copy
from gradless.search.draws import Draws, fill_bits, pair_of
from gradless.search.space import Vector

LARGE_SWARM = 2**22  # numbers. Above this, velocities and bests are float32, to halve their memory.


class Swarm(NamedTuple):
    scalars: Scalars
    velocities: NDArray[np.floating]
    bests: NDArray[np.floating]  # each particle's best position
    best_values: Vector
    draws: Draws


def begin_swarm(
    positions: Matrix, inertia: float, cognitive: float, social: float, max_velocity: float | None
) -> Swarm:
    """Particles at rest, whose positions have no values yet."""
    numbers = scalars(
        leader=0, inertia=inertia, cognitive=cognitive, social=social, limit=max_velocity or np.inf
    )
    bests = positions.astype(np.float32) if positions.size > LARGE_SWARM else positions.copy()
    draws = np.zeros(positions.shape[1], np.uint64)
    return Swarm(numbers, np.zeros_like(bests), bests, np.full(len(positions), np.inf), draws)


@routine
def update_bests(swarm: Swarm, positions: Matrix, values: Vector) -> tuple[int, int]:
    """Update each particle's best and the leader. Count the particles that beat their best, and that tied."""
    wins = ties = 0
    for row in range(len(positions)):
        if values[row] <= swarm.best_values[row]:
            wins += values[row] < swarm.best_values[row]
            ties += values[row] == swarm.best_values[row]
            swarm.best_values[row] = values[row]
            copy(positions[row], swarm.bests[row])
            if values[row] < swarm.best_values[swarm.scalars.leader]:
                swarm.scalars.leader = row
    return wins, ties


@inline
def reset_swarm(swarm: Swarm) -> None:
    """Bring the particles to rest, with no bests."""
    for row in range(len(swarm.best_values)):
        swarm.best_values[row] = np.inf
        for i in range(swarm.velocities.shape[1]):
            swarm.velocities[row, i] = 0.0


@routine
def add_jitter(swarm: Swarm, size: float, scale: Vector, status: Scalars) -> None:
    """Add a draw from U[-size, size] times its `scale` to each velocity."""
    for row in range(len(swarm.velocities)):
        velocity = swarm.velocities[row]
        fill_bits(status, swarm.draws)
        for i in range(len(velocity)):
            velocity[i] += size * scale[i] * (2.0 * pair_of(swarm.draws[i])[0] - 1.0)


@routine
def move_particles(swarm: Swarm, positions: Matrix, status: Scalars) -> None:
    numbers, leader = swarm.scalars, swarm.bests[swarm.scalars.leader]
    inertia, cognitive, social, limit = numbers.inertia, numbers.cognitive, numbers.social, numbers.limit
    for row in range(len(positions)):
        position, velocity, best = positions[row], swarm.velocities[row], swarm.bests[row]
        fill_bits(status, swarm.draws)
        for i in range(len(position)):
            first, second = pair_of(swarm.draws[i])
            speed = inertia * velocity[i]
            speed += cognitive * first * (best[i] - position[i]) + social * second * (leader[i] - position[i])
            speed = speed if speed < limit else limit
            velocity[i] = speed = speed if speed > -limit else -limit
            position[i] += speed
