"""Load the large libraries, in a process that is ours alone."""

import atexit
import gc
import os
import warnings
from importlib import import_module
from types import ModuleType


def import_quickly(name: str) -> ModuleType:
    gc.disable()  # importing builds millions of objects and frees none
    module = import_module(name)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)  # or the exit would look through all later ones, several times
    if not os.environ.get("FBETACUT_DEBUG"):
        warnings.simplefilter("ignore")  # ours are findings; the rest speak to programmers
    return module
