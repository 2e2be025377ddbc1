"""The functions before which a command can be made to stop, so that a fault strikes just there."""

import os
import pkgutil
import signal
import sys
from enum import Enum


class Pause(Enum):
    READING_A_FILE = "fbetacut.io.tables.content:Content.read"
    BEFORE_THE_PARTITIONS = "fbetacut.runtime.workers:Workers.run"
    AFTER_THE_FIT = "fbetacut.core.threshold.cut:solve_cut"
    READING_THE_CHAMPION = "fbetacut.registry.versions:Version.load"
    HOLDING_THE_LOCK = "fbetacut.registry.history:HistoryStore.move"
    BEFORE_THE_REPORT = "fbetacut.tasks.report:draw_plots"
    BEFORE_THE_INSERT = "fbetacut.io.sql.table:SqlTable.insert"
    BEFORE_THE_FLAGS = "fbetacut.decisions.output:Destination.write"

    def locate(self):
        """The module or class that holds the function, and its name there."""
        module, _, path = self.value.partition(":")
        holder, _, name = path.rpartition(".")
        return pkgutil.resolve_name(f"{module}:{holder}"), name

    def install(self):
        """This process stops itself at the first call, also from a module that imported it."""
        owner, name = self.locate()
        function = vars(owner)[name]
        ours = [module for path, module in [*sys.modules.items()] if path.startswith("fbetacut.")]
        holders = {owner, *(module for module in ours if vars(module).get(name) is function)}

        def paused(*arguments, **options):
            for holder in holders:
                setattr(holder, name, function)
            os.kill(os.getpid(), signal.SIGSTOP)
            return function(*arguments, **options)

        for holder in holders:
            setattr(holder, name, paused)
