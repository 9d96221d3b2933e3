"""Numbers as R writes them: in levels, in the names of coefficients, and where mgcv sorts points as text."""

import math

SIGNIFICANT_DIGITS = 15


def number_label(value: float) -> str:
    """A number as R writes it: the shorter of fixed and scientific notation, fixed where they tie."""
    if not math.isfinite(value):
        return str(value).replace("inf", "Inf").replace("nan", "NA")
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{SIGNIFICANT_DIGITS - 1}e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    return min(f"{value:.{decimals}f}", f"{mantissa}e{exponent}", key=len)
