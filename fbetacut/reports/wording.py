"""How every report writes its numbers."""


def f_name(beta: float) -> str:
    return f"F{beta:g}"


def decimal(value: float | None) -> str:
    """Three decimals, or three digits of a value too small for them."""
    if value is None:
        return "undefined"
    return f"{value:.3g}" if 0 < value < 0.01 else f"{value:.3f}"


def percent(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"
