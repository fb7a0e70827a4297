"""From the ways in which a user names methods to labelled entrants."""

import dataclasses
import inspect
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import Any

from gradless.methods import UserMethod, options_of, resolve_method
from gradless.methods.foreign import OwnLoop
from gradless.methods.parts.interpreted import Interpreted
from gradless.search.limits import check_count
from gradless.studies.planning.references import REFERENCES, Linear, Reference

Shape = tuple[int, ...]  # the sizes of the hidden layers

BUDGETS = ("max_evals", "max_time", "max_iter", "max_steps")
_KEPT_BY_THE_STUDY = ("max_iter", "warm_start", "n_jobs", "verbose", "callback")


@dataclasses.dataclass(frozen=True)
class Entrant:
    """A method under its label. `settings` are its budget and its network's, and `shapes` sizes to try."""

    label: str
    method: Any  # a Method or a Reference
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    shapes: tuple[Shape, ...] = ()
    # None for a settings object. A problem may have defaults of its own for a method that was only named.
    options_beside_name: Mapping[str, Any] | None = None

    @property
    def is_reference(self) -> bool:
        return isinstance(self.method, Reference)

    @property
    def is_interpreted(self) -> bool:
        return isinstance(self.method, Interpreted)

    @property
    def recipe(self) -> list[Any]:
        """All of the entrant that decides a result."""
        return [self.method, self.settings, self.shapes]

    def settings_among(self, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self.settings.items() if name in names}


def make_entrants(methods: Any, settings: Mapping[str, Any], shapes: tuple[Shape, ...]) -> list[Entrant]:
    """Read one method, a list of them, or a dict from labels to methods. See `compare` for the forms."""
    if isinstance(methods, Mapping):
        labelled = [(str(label), method) for label, method in methods.items()]
    else:
        labelled = [("", method) for method in _several(methods)]
    entrants = [_entrant(label, method, settings, shapes) for label, method in labelled]
    if not entrants:
        raise ValueError("There is no method to compare.")
    labels = [entrant.label for entrant in entrants]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise ValueError(f"The method {repeated[0]} is listed twice. Each needs a label of its own.")
    return entrants


def method_with(method: Any, **options: Any) -> Any:
    """Return the settings object of a method or a reference, given as a name, a class or an object."""
    if isinstance(method, str):
        method = REFERENCES.get(method.strip().lower(), method)
    if method in REFERENCES.values():
        method = method()
    if not isinstance(method, Reference):
        try:
            return resolve_method(method, **options)
        except ValueError as error:
            if str(error).startswith("There is no method"):
                raise ValueError(f"{error} The references are backprop and linear.") from None
            raise
    known = ", ".join(vars(method))
    if unknown := sorted(set(options) - set(vars(method))):
        raise ValueError(f"{method.name} has no option {unknown[0]!r}. Its options are {known}.")
    return dataclasses.replace(method, **options)


def as_shapes(sizes: Sequence[Any]) -> tuple[Shape, ...]:
    """Read `[4, 8, (16, 8)]` as three networks."""
    shapes = [_several(size) for size in _several(sizes)]
    if not all(isinstance(units, Integral) and int(units) > 0 for shape in shapes for units in shape):
        raise ValueError(f"Hidden sizes must be whole numbers above 0, not {sizes!r}.")
    return tuple(dict.fromkeys(tuple(map(int, shape)) for shape in shapes))


def _several(value: Any) -> tuple[Any, ...]:
    is_collection = isinstance(value, Collection) and not isinstance(value, str)
    return tuple(value) if is_collection else (value,)


def _entrant(label: str, method: Any, shared: Mapping[str, Any], shapes: tuple[Shape, ...]) -> Entrant:
    own = dict(method) if isinstance(method, Mapping) else {"method": method}
    if budgets := [name for name in BUDGETS if name in own]:
        raise ValueError(f"Every method gets the same budget, so one cannot have its own {budgets[0]}.")
    settings = {**shared, **own}
    settings["effort"] = settings.get("effort") or "plain"  # One search on one objective can be compared.
    if kept := [name for name in _KEPT_BY_THE_STUDY if name in settings]:
        raise ValueError(f"{kept[0]} cannot be set in a comparison.")
    options = {name: settings.pop(name) for name in list(settings) if name.startswith("method__")}
    options = {name.removeprefix("method__"): value for name, value in options.items()}
    given = settings.pop("method", "coordinate")
    method = method_with(given, **options)
    if isinstance(method, Reference):
        settings = {name: value for name, value in settings.items() if name in method.follows}
    if "hidden_layer_sizes" in own or isinstance(method, Linear):
        shapes = ()
    sizes = settings.get("hidden_layer_sizes", "auto")
    if not (isinstance(sizes, str) and sizes == "auto"):
        settings["hidden_layer_sizes"] = as_shapes([sizes])[0]
    if settings.get("random_state") is not None:
        settings["random_state"] = check_count("A method's own random_state", settings["random_state"], 0)
    label = label or _label(method, own)
    return Entrant(label, method, settings, shapes, options if isinstance(given, str) else None)


def _label(method: Any, own_settings: Mapping[str, Any]) -> str:
    """Name a method, followed by whatever was changed from its defaults."""
    changes = {name: value for name, value in own_settings.items() if not name.startswith("method")}
    if isinstance(method, UserMethod):
        parameters = inspect.signature(type(method.strategy)).parameters
        defaults = {name: parameter.default for name, parameter in parameters.items()}
    elif isinstance(method, OwnLoop):
        defaults = dict.fromkeys(method.options)
    else:
        defaults = {option.name: option.default for option in dataclasses.fields(method)}
    for name, value in options_of(method).items():
        if isinstance(value, int | float | str | tuple) and value != defaults.get(name, value):
            changes[name] = value
    listing = ", ".join(f"{name}={getattr(value, '__name__', value)}" for name, value in changes.items())
    return f"{method.name}({listing})" if changes else method.name
