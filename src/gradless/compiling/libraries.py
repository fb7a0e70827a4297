"""LLVM's share of compiling: what is optimised, when, and how hard.

Numba optimises each function and makes its machine code, and does both again in every caller. Here a routine
is only tidied, and the kernel that links it does the rest, once.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba import config
from numba.core import codegen


class KernelLibrary(codegen.JITCodeLibrary):
    """A function that Python calls, with all that it calls."""

    def finalize(self) -> None:
        self._linking_libraries = self._link_routines(self._final_module)
        super().finalize()

    def _link_routines(self, module: Any) -> list[Any]:
        """Copy in each routine that can be reached, once. Returns Numba's own libraries, which they need."""
        own = {function.name for function in module.functions if not function.is_declaration}
        callees = list(dict.fromkeys(self._linking_libraries))
        for callee in callees:
            if isinstance(callee, RoutineLibrary):
                callees += [each for each in dict.fromkeys(callee._linking_libraries) if each not in callees]
                module.link_in(callee._final_module, preserve=True)
        for function in module.functions:
            if not (function.is_declaration or function.name in own):
                function.linkage = "internal"  # so that LLVM may drop its unused arguments
        return [callee for callee in callees if not isinstance(callee, RoutineLibrary)]

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._pass_builder())

    def _optimize_final_module(self) -> None:
        builder = self._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)

    def _pass_builder(self) -> Any:
        return binding.create_pass_builder(self._codegen._tm, self._tuning())

    def _tuning(self) -> Any:
        tuning = binding.create_pipeline_tuning_options(speed_level=int(config.OPT))
        tuning.loop_vectorization, tuning.slp_vectorization = config.LOOP_VECTORIZE, config.SLP_VECTORIZE
        return tuning


class LargeKernelLibrary(KernelLibrary):
    """For long code with short loops, on which the full optimiser takes twice as long and gains little."""

    def _tuning(self) -> Any:
        tuning = super()._tuning()
        tuning.speed_level, tuning.loop_unrolling = min(tuning.speed_level, 1), False
        return tuning


class RoutineLibrary(KernelLibrary):
    """A function that has no machine code of its own."""

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller that Numba compiles in its own way."""
        module = self._final_module.clone()
        for library in self._link_routines(module):
            module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        return module

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to give an environment


class OutlinedLibrary(RoutineLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)
