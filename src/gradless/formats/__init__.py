"""Keeping and shipping a trained model: the model file, ONNX and C."""

from typing import TYPE_CHECKING

from gradless.lazy import lazy_names

if TYPE_CHECKING:
    from gradless.formats.c_header import export_c
    from gradless.formats.integer.quantizing import quantize
    from gradless.formats.integer.sizing import fit_to_chip
    from gradless.formats.model_file import load, save
    from gradless.formats.onnx_graph import export_onnx

__all__ = ["export_c", "export_onnx", "fit_to_chip", "load", "quantize", "save"]

__getattr__ = lazy_names(
    __name__,
    export_c="c_header",
    export_onnx="onnx_graph",
    fit_to_chip="integer.sizing",
    load="model_file",
    quantize="integer.quantizing",
    save="model_file",
)
