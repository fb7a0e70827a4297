"""Episodes in a Gymnasium environment, or in a vector of them."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from gradless.control.acting import Actor, act
from gradless.control.episodes import Array, Batch, EpisodeError, Episodes, Player
from gradless.control.policy import Policy
from gradless.model.parts import assemble, flatten
from gradless.network.one_row import n_signals


class _InGymnasium(Player):
    def __init__(self, environment: Any, policy: Policy) -> None:
        self._environment, self._spaces, self._sizes = environment, policy.spaces, policy.network.layer_sizes
        self._actor, self._observation = Actor.of(policy), np.zeros(policy.n_observed)
        arguments = self._arguments(np.zeros(0), np.zeros((2, 0)))
        self._act = act.compile(tuple(map(numba.typeof, arguments)))  # its entry point checks no types

    def _arguments(self, weights: Array, moments: Array) -> tuple[Any, ...]:
        signals = np.zeros(n_signals(self._sizes), np.float32)
        return self._actor, self._observation, weights.astype(np.float32), signals, moments

    def _agent(self, weights: Array, moments: Array) -> Callable[[Any], Any]:
        """The function from observation to action for one episode. The usual spaces take short cuts."""
        step = functools.partial(self._act, *self._arguments(weights, moments))
        (seen, *more_seen), (done, *more_done) = self._spaces.observations, self._spaces.actions
        is_row = not (more_seen or seen.path or seen.counts) and len(seen.shape) == 1
        observed, values = self._observation, self._actor.action
        shaped: Callable[[], Any] = functools.partial(assemble, self._spaces.actions, values)
        if not (more_done or done.path or done.counts):
            shaped = functools.partial(values.reshape(done.shape).astype, np.dtype(done.dtype))
        elif not (more_done or done.path or done.shape):
            shaped = lambda: int(values[0])  # noqa: E731

        def agent(observation: Any) -> Any:
            observed[:] = observation if is_row else flatten(self._spaces.observations, observation)
            step()
            return shaped()

        return agent


class InEnvironment(_InGymnasium):
    def play(self, batch: Batch) -> Episodes:
        episodes, step = Episodes.empty(batch), self._environment.step
        self._actor.normaliser[:] = batch.offset, batch.scale
        for row, seed in enumerate(batch.seeds.tolist()):
            agent = self._agent(batch.weights[row], episodes.moments[row])
            rewards = episodes.rewards[row].data
            time = -1
            try:
                observation, _ = self._environment.reset(seed=seed)
                flatten(self._spaces.observations, observation)  # checks the shape, as `agent` does not
                for time in range(batch.horizon):
                    observation, reward, terminated, truncated, _ = step(agent(observation))
                    rewards[time] = reward if isinstance(reward, float) else np.asarray(reward).item()
                    if terminated or truncated:
                        break
                else:
                    episodes.is_cut[row] = True
            except Exception as error:
                raise _failure(error, time, f"the episode with seed {seed}") from error
            episodes.lengths[row] = time + 1
        return episodes


class InVector(_InGymnasium):
    """An environment whose episode has ended repeats its last action until all have ended."""

    def __init__(self, environment: Any, policy: Policy) -> None:
        from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

        if environment.metadata.get("autoreset_mode") == AutoresetMode.DISABLED:
            raise ValueError(
                "A vector environment must reset its episodes itself: enable its autoreset_mode."
            )
        super().__init__(environment, policy)
        self.width = environment.num_envs
        self._takes_seeds = isinstance(environment.unwrapped, SyncVectorEnv | AsyncVectorEnv)

    def play(self, batch: Batch) -> Episodes:
        self._actor.normaliser[:] = batch.offset, batch.scale
        return Episodes.joined([self._play_together(piece) for piece in batch.pieces(self.width)])

    def _play_together(self, batch: Batch) -> Episodes:
        from gymnasium.vector.utils import concatenate, create_empty_array, iterate

        vector, episodes, count = self._environment, Episodes.empty(batch), len(batch.seeds)
        agents, space = list(map(self._agent, batch.weights, episodes.moments)), vector.single_action_space
        seeds, actions = np.resize(batch.seeds, self.width).tolist(), [None] * count
        running = episodes.is_cut  # Those that still run at the horizon are the ones that it cuts.
        running[:] = True
        time = -1
        try:
            observations, _ = vector.reset(seed=seeds if self._takes_seeds else seeds[0])
            for time in range(batch.horizon):
                for row, observation in enumerate(iterate(vector.observation_space, observations)):
                    if row < count and running[row]:
                        actions[row] = agents[row](observation)
                padded = actions + actions[:1] * (self.width - count)
                empty: Any = create_empty_array(space, self.width)
                stacked = concatenate(space, padded, empty)
                observations, rewards, terminated, truncated, _ = vector.step(stacked)
                episodes.rewards[running, time] = rewards[:count][running]
                episodes.lengths[running] += 1
                running &= ~np.logical_or(terminated, truncated)[:count]
                if not running.any():
                    break
        except Exception as error:
            raise _failure(error, time, f"the episodes with seeds {sorted(set(seeds))}") from error
        return episodes


def _failure(error: Exception, time: int, episode: str) -> EpisodeError:
    place = f"step {time + 1}" if time >= 0 else "the reset"
    return EpisodeError(f"The environment failed at {place} of {episode}. {type(error).__name__}: {error}")
