"""Python runs this first in each process that the tests start, by way of PYTHONPATH.

Our libraries build millions of lasting objects as they load. By default the garbage collector
walks them again and again, and once more at exit, which is a quarter of a short process's time.
"""

import atexit
import gc

gc.set_threshold(100_000, 20, 20)
atexit.register(gc.freeze)
