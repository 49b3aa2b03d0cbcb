"""Rounding a value or its error to significant digits."""

from decimal import Decimal

MAX_SIGNIFICANT_DIGITS = 12


def round_significant(value: float, digits: int) -> float:
    return float(f"{value:.{int(min(max(digits, 1), MAX_SIGNIFICANT_DIGITS))}g}")


def round_error(error: float, value: float) -> float:
    """Round `error` to the last digit of `value`, but keep at least two significant digits."""
    last_exponent = int(Decimal(repr(float(value))).normalize().as_tuple().exponent)
    return round_significant(error, max(2, Decimal(error).adjusted() - last_exponent + 1) if value else 2)
