"""The MLmodel file of a model of format 1 or 2 names this module, and MLflow imports it."""

from fbetacut.registry.pyfunc import _load_pyfunc

__all__ = ["_load_pyfunc"]
