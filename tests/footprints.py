"""What an exported header really takes on each chip, by the linker and a simulator."""

import numpy as np
from chips import use_on_avr, use_on_m0

from gradless.formats.c_constants import real_type
from gradless.formats.integer.network import IntegerNetwork
from gradless.formats.probes import probe_rows
from gradless.model import Controller


def measure(exported, folder, chip, X=None):
    """The `Use` of m.h in `folder`, which holds this Model or IntegerNetwork, and its arguments' bytes."""
    is_integer = isinstance(exported, IntegerNetwork)
    model = exported.model if is_integer else exported
    encoder, X = model.encoder, probe_rows(model, 2) if X is None else X
    n_outputs = len(model.target_names if model.classes is None else model.classes)
    n_memory = model.n_memory
    if is_integer:
        rows = exported.readings(X).astype(f"int{exported.inputs.readings.bits}")
        out_bytes, extra_bytes = 4 * n_outputs, 2 * n_memory
    else:
        is_double = real_type(model) == "double" and chip != "avr"
        numbers = np.asarray(X)[:, [number.position for number in encoder.numbers]]
        rows = numbers.astype("f8" if is_double else "f4")
        out_bytes = rows.itemsize * n_outputs
        extra_bytes = 4 * n_memory + len(encoder.categories) * (2 if chip == "avr" else 4)
    if isinstance(model, Controller):
        call = "m_act(in, extra, out), 0"
    else:
        call = "m_predict(in, out)" if is_integer else "m_predict(in, extra, out)"
        call += ", 0" if model.classes is None else ""
    if chip == "avr":
        use = use_on_avr(folder, '#include "m.h"', call, rows[0], out_bytes)
    else:
        use = use_on_m0(folder, '#include "m.h"', call, np.ascontiguousarray(rows))
    return use, rows[0].nbytes + extra_bytes + out_bytes
