"""Keeping Triton's LLVM apart from that of Mesa's OpenGL drivers.

torch imports Triton wherever it is installed, on the CPU too. Once a viewer has loaded Mesa,
Triton's library binds to Mesa's LLVM instead of its own, and the process crashes.
"""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path


def isolate_triton() -> None:
    """If another LLVM is loaded, load Triton's library now so that it prefers its own."""
    if sys.platform != "linux" or "triton" in sys.modules:
        return
    # On Linux, pythonapi sees the symbols of the whole process.
    if hasattr(ctypes.pythonapi, "LLVMContextCreate") and (spec := find_spec("triton")):
        for library in Path(spec.origin or "").parent.glob("_C/libtriton*.so"):
            ctypes.CDLL(str(library), os.RTLD_DEEPBIND)
