"""An integer network as a C header, and the memory that it takes."""

from collections import Counter
from typing import Any

import numpy as np

from gradless.data.writing import PathLike
from gradless.formats.c_constants import Constant, category_words, label_size, labels_of, real_type
from gradless.formats.c_source import render
from gradless.formats.footprint import ALIGNMENT, CHIPS, INTEGER_CODE, INTEGER_STACK, Footprint, estimate
from gradless.formats.integer.c_tables import arrays_of, records_of
from gradless.formats.integer.inputs import MEMORY_SCALE
from gradless.formats.integer.layers import CURVE_BITS
from gradless.formats.integer.network import IntegerNetwork
from gradless.formats.integer.quantities import LOG_BITS, POWER_TERMS
from gradless.model import Actions

_NEAR_SIGNALS = 30  # on the stack, that an instruction can reach without help


class IntegerHeader:
    """What the template is filled with."""

    def __init__(self, network: IntegerNetwork) -> None:
        self.network, self.tables, self.records = network, arrays_of(network), records_of(network)
        self.group = max(8 // network.weight_bits, 1)  # the weights in one item of their array
        widths = [-(-size // self.group) * self.group for size in network.model.sizes[:-1]]
        self.buffers = [max(widths[start::2], default=0) for start in (0, 1)]  # the layers take turns
        # For each activation, whether a sum can pass its low end, and its high end.
        self.clips = [
            (bool(least.min() < activation.low), bool(most.max() > activation.high))
            for activation, (least, most) in zip(network.activations, network.bounds(), strict=False)
        ]

    def write(self, path: PathLike, name: str) -> None:
        network, model = self.network, self.network.model
        render(
            "integer/model.h.jinja",
            path,
            **vars(self),
            name=name,
            model=model,
            readings=network.inputs.readings,
            labels=labels_of(model),
            label_size=label_size(model),
            footprint=self.footprint(None),
            has_curves=self.parts()["curve"] > 0,
            **self._helpers(),
            curve_bits=CURVE_BITS,
            log_bits=LOG_BITS,
            power_terms=POWER_TERMS,
            memory_scale=MEMORY_SCALE,
        )

    def footprint(self, chip: str | None) -> Footprint:
        """The code is that of the chip that needs most, and so is the RAM unless a chip is named."""
        model, parts = self.network.model, self.parts()
        stack = max(estimate(INTEGER_STACK, parts, each) for each in ([chip] if chip else CHIPS))
        return Footprint(
            constants=self._constants(max(ALIGNMENT.values())) + label_size(model) * len(labels_of(model)),
            code=max(estimate(INTEGER_CODE, parts, each) for each in CHIPS),
            ram=self.variable_bytes(chip) + stack,
            linked=self.constant_bytes(chip) + estimate(INTEGER_CODE, parts, chip) if chip else None,
        )

    def constant_bytes(self, chip: str) -> int:
        return self._constants(ALIGNMENT[chip])

    def variable_bytes(self, chip: str | None) -> int:
        """The signals and the caller's arrays, which take the same on every chip."""
        network, readings = self.network, self.network.inputs.readings
        arguments = readings.size * readings.bits // 8 + 2 * network.n_memory
        return arguments + 4 * len(network.output_scales) + 2 * sum(self.buffers)

    def parts(self) -> Counter[str]:
        """How often the code has each of the things that footprint.py knows the size of."""
        network, head = self.network, self.network.head
        activations = [each for each in (*network.activations, network.remembering) if each]
        outputs = self.records.get("quantities")
        n_sums = len(activations) + max(sum(name in self.records for name in ("quantities", "choices")), 1)
        parts = Counter(["function", f"{network.weight_bits}-bit sum", *self.records])
        parts[f"shared {network.weight_bits}-bit sum"] = n_sums > 1
        parts["many signals"] = sum(self.buffers) > _NEAR_SIGNALS
        is_long = max(network.model.sizes[:-1]) > self.group  # or the loop goes round once, and so vanishes
        parts[f"long {network.weight_bits}-bit sums"] = is_long
        # With no loop, GCC keeps the signals from one unit to the next, in more registers than there are.
        parts[f"short {network.weight_bits}-bit sums"] = not is_long and network.model.sizes[-1] > 1
        n_inputs = network.model.sizes[0]  # GCC unrolls the loops over so few
        parts["two inputs"], parts["three inputs"] = n_inputs == 2, n_inputs == 3
        parts["two whole-byte weights"] = n_inputs == 2 and self.group == 1
        parts["layer"] = len(network.activations)
        parts["saturation"] = sum(high for _, high in self.clips)
        parts["offset"] = sum(activation.low != 0 for activation in activations)
        parts["curve"] = sum(activation.curve is not None for activation in activations)
        parts["any curve"] = parts["curve"] > 0
        parts["lookup"] = len(network.inputs.lookups)
        parts["wide readings"] = network.inputs.readings.bits == 32
        parts["powers"] = bool(network.quantities and network.quantities.are_powers)
        parts["several quantities"] = bool(outputs and outputs.count > 1)
        parts["several choices"] = isinstance(head, Actions) and len(head.counts) > 1
        parts["several logits"] = not network.quantities and head.n_outputs > 1
        parts["best class"] = network.classes is not None and head.n_outputs > 1
        if lines := self.records.get("lines"):
            parts.update(f"{field} of lines" for field in lines.stored)
        return parts

    def _constants(self, alignment: int) -> int:
        tables = sum(table.nbytes for table in self.tables.values())
        return tables + sum(table.size(alignment) for table in self.records.values())

    def _helpers(self) -> dict[str, Any]:
        """For the functions that take and give floats, which a program links only if it calls them."""
        network, readings = self.network, self.network.inputs.readings
        real = "double" if readings.bits == 32 else real_type(network.model)
        arrays = category_words(network.model.encoder) | {
            "scales": Constant(real, readings.scales),
            "fills": Constant("long", readings.fill if readings.gap is None else np.empty(0)),
            "units": Constant(real, 1 / network.output_scales),
        }
        return {"real": real, "arrays": {name: array for name, array in arrays.items() if array.values.size}}
