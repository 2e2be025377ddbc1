"""LightGBM, or what to install where its wheel cannot be loaded."""

import re

from fbetacut.errors import MissingLibraryError

try:
    import lightgbm as lgb
except OSError as error:
    if not (found := re.search(r"libg?omp", str(error))):
        raise
    _COMMANDS = {"libomp": "brew install libomp", "libgomp": "apt-get install libgomp1"}
    raise MissingLibraryError(
        f"LightGBM needs the OpenMP library {found[0]}, which this machine lacks. Install it, as "
        f"with `{_COMMANDS[found[0]]}`, and try again."
    ) from None

__all__ = ["lgb"]
