"""The mathematics: arrays and frames in, frozen dataclasses out."""

from fbetacut.core.base.old_pickles import register_old_modules

# Here, since `pickle.load` may be the first thing in a process to import anything of ours.
register_old_modules()
