"""A model as a C header that computes in floats, and the memory that it takes."""

from collections import Counter

from gradless.data.writing import PathLike
from gradless.formats.c_constants import (
    BYTES,
    constants_of,
    is_in_float_range,
    label_size,
    labels_of,
    real_type,
)
from gradless.formats.c_source import render
from gradless.formats.footprint import FLOAT_CODE, FLOAT_STACK, Footprint, estimate
from gradless.formats.probes import survives_float32
from gradless.model import Controller, Model

_SHAPES = ("log", "ramp", "wave")
_FRAMES = 96  # bytes of stack for saved registers and return addresses, down to those of libm


class FloatHeader:
    """What the template is filled with."""

    def __init__(self, model: Model) -> None:
        self.model, self.real = model, real_type(model)
        self.arrays = constants_of(model, self.real)
        # Layers take turns in two buffers. The last hidden one needs none: it goes straight into the outputs.
        stored = model.sizes[:-2] or model.sizes[:1]
        self.buffers = [max(stored[start::2], default=0) for start in (0, 1)]

    def write(self, path: PathLike, name: str) -> None:
        model = self.model
        render(
            "controller.h.jinja" if isinstance(model, Controller) else "model.h.jinja",
            path,
            **vars(self),
            name=name,
            needs_64_bits=self.real == "double" and not _bears_32_bits(model),
            labels=labels_of(model),
            label_size=label_size(model),
            footprint=self.footprint(None),
        )

    def footprint(self, chip: str | None) -> Footprint:
        model, parts = self.model, self.parts()
        texts, shapes = parts["text"], sum(parts[shape] for shape in _SHAPES)
        footprint = Footprint(
            constants=self.constant_bytes(None) + label_size(model) * len(labels_of(model)),
            code=500 + 50 * len(model.layers) + (300 + 60 * texts if texts else 0) + 120 * shapes,
            ram=self.variable_bytes(None) + label_size(model) + _FRAMES,
        )
        if not chip:
            return footprint
        return footprint._replace(
            ram=self.variable_bytes(chip) + estimate(FLOAT_STACK, parts, chip),
            linked=self.constant_bytes(chip) + estimate(FLOAT_CODE, parts, chip),
        )

    def constant_bytes(self, chip: str | None) -> int:
        return sum(_size(array.kind, chip) * array.values.size for array in self.arrays.values())

    def variable_bytes(self, chip: str | None) -> int:
        """The signals, and the caller's arrays."""
        model, encoder = self.model, self.model.encoder
        outputs = len(labels_of(model)) or model.sizes[-1]
        arguments = _size(self.real, chip) * (len(encoder.numbers) + outputs)
        pointers = len(encoder.categories) * (2 if chip == "avr" else 4)
        return arguments + pointers + 4 * (sum(self.buffers) + outputs)

    def parts(self) -> Counter[str]:
        """How often the code has each of the things that footprint.py knows the size of."""
        model, head, is_layered = self.model, self.model.head, len(self.model.layers) > 1
        parts = Counter(["function", *(shape for shape in _SHAPES if f"{shape}_number" in self.arrays)])
        parts["layer"] = len(model.layers) - 1
        parts["whole weights"] = self.arrays["weights0"].kind != "float"
        parts["double"] = self.real == "double"
        parts["text"] = len(model.encoder.categories)
        parts["any text"] = parts["text"] > 0
        parts["gap marks"] = "flagged" in self.arrays
        parts["classes"] = model.classes is not None
        parts["logf"] = parts["log"] > 0 or head.activation == "sigmoids"
        parts["tanhf"] = (is_layered and model.activation == "tanh") or model.n_memory > 0
        parts["expf"] = head.activation != "identity" or (is_layered and model.activation == "logistic")
        parts["division"] = any(parts[name] for name in ("expf", "tanhf", "wave"))
        parts["division or logf"] = parts["division"] or parts["logf"]  # newlib's logf divides
        return parts


def _bears_32_bits(model: Model) -> bool:
    return is_in_float_range(model) and survives_float32(model)


def _size(kind: str, chip: str | None) -> int:
    return BYTES["float" if (kind, chip) == ("double", "avr") else kind]
