"""How one call of `minimize` is carried out: straight from the loop if it can be, or by ask and tell."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from scipy.optimize import OptimizeResult

from gradless.minimizing.asking.dispatcher import Dispatcher
from gradless.minimizing.evaluating.call import Call, Outputs
from gradless.minimizing.evaluating.compiled import Compiled
from gradless.minimizing.evaluating.driver import Driver, evaluator_for
from gradless.minimizing.evaluating.objectives import AllAtOnce, OneByOne
from gradless.minimizing.running.observers import Callback, observed_bar
from gradless.minimizing.running.procedure import Procedure
from gradless.minimizing.running.result import result_of
from gradless.minimizing.settings import Settings
from gradless.minimizing.storing.checkpoint import Problem, checkpointed
from gradless.minimizing.trials import Trials
from gradless.search import Observer, Stop
from gradless.search.limits import UNLIMITED, check_seconds
from gradless.search.space import Vector


@dataclass(kw_only=True)
class Execution:
    vectorized: bool = False
    workers: Any = 1
    timeout: float | None = None
    checkpoint: Any = None
    callback: Callable[..., Any] | None = None
    progress: bool = False
    _procedure: Procedure | None = None

    @contextlib.contextmanager
    def keeping_the_work(self) -> Iterator[None]:
        """Whatever leaves this block carries the result so far."""
        try:
            yield
        except BaseException as error:
            if self._procedure is not None:
                self._procedure.halt(Stop.INTERRUPTED)
            vars(error)["result"] = self._procedure and result_of(self._procedure)
            raise

    def run(self, call: Call, settings: Settings, has_seed: bool) -> OptimizeResult:
        if self.vectorized and self.workers != 1:
            raise ValueError("Choose either vectorized or workers: each takes a whole batch.")
        check_seconds("timeout", self.timeout)
        is_plain = not (settings.constraints or call.passes_seed or call.skips_errors)
        is_here = self.workers == 1 and self.timeout is None and self.checkpoint is None
        if is_plain and is_here and settings.variables.is_plain:
            return self._from_the_loop(call, settings)
        return self._by_ask_and_tell(call, settings, has_seed)

    def finish(self, procedure: Procedure) -> OptimizeResult:
        """Run a procedure that has an objective."""
        self._procedure = procedure
        with self._observers(procedure, procedure.halt) as observers:
            procedure.finish(observers)
        return result_of(procedure)

    def _from_the_loop(self, call: Call, settings: Settings) -> OptimizeResult:
        variables, trials = settings.variables, Trials(len(settings.variables.start))
        may_compile = not (self.vectorized or self.callback)
        if may_compile and (compiled := Compiled.of(call.fun, call.args, variables, trials)):
            procedure = Procedure(settings, trials, compiled)
            most = settings.limits.max_evals or UNLIMITED
            with compiled.linked(most, lambda: procedure.halt(Stop.INTERRUPTED)):
                return self.finish(procedure)
        kind = AllAtOnce if self.vectorized else OneByOne
        return self.finish(Procedure(settings, trials, kind(call.fun, call.args, variables, trials)))

    def _by_ask_and_tell(self, call: Call, settings: Settings, has_seed: bool) -> OptimizeResult:
        def constraint_outputs(numbers: Vector) -> Outputs:
            """They may hang or crash as the objective may, so they too are called on a worker."""
            workers = self.workers if callable(self.workers) or hasattr(self.workers, "submit") else 1
            alone = evaluator_for(call.constraints_alone(), workers, False, self.timeout, sees_each=False)
            with contextlib.closing(alone):
                return alone.evaluate(settings.variables.point(numbers))

        sees_each = settings.limits.max_time is not None or self.progress
        with contextlib.ExitStack() as stack:
            evaluator = evaluator_for(call, self.workers, self.vectorized, self.timeout, sees_each)
            stack.callback(evaluator.close)
            settings = settings._replace(workers=evaluator.size)
            if self.checkpoint is None:
                dispatcher, keep = Dispatcher.begin(settings), None
            else:
                problem = Problem(call, settings, has_seed, evaluator, constraint_outputs)
                dispatcher, keep = stack.enter_context(checkpointed(self.checkpoint, problem))
            self._procedure = dispatcher.procedure
            observers = stack.enter_context(self._observers(dispatcher.procedure, dispatcher.halt))
            Driver(dispatcher, evaluator, constraint_outputs, keep).finish(observers)
        return result_of(dispatcher.procedure)

    @contextlib.contextmanager
    def _observers(self, procedure: Procedure, halt: Callable[[Stop], None]) -> Iterator[list[Observer]]:
        observers: list[Observer] = []
        if self.callback is not None:
            observers.append(Callback(self.callback, procedure, halt))
        with contextlib.ExitStack() as stack:
            if self.progress:
                observers.append(stack.enter_context(observed_bar(procedure)))
            yield observers
