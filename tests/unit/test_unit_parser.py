import pytest

from symglass.unit_spelling import COMMON_SYMBOLS
from symglass.units import load_common_units, parse_unit, query_registry


@pytest.mark.parametrize(
    ("text", "expected_text", "expected_value"),
    [
        ("g/cm3", "g/cm^3", 1),
        ("g·cm⁻³", "g/cm^3", 1),
        ("g cm-3", "g/cm^3", 1),
        ("g/cc", "g/cm^3", 1),
        ("m*s^-1", "m/s", 1),
        ("C", "K", 274.15),
        ("ºC", "K", 274.15),
        ("deg C", "K", 274.15),
        ("℃", "K", 274.15),
        ("°F", "K", 255.927778),
        ("10^-7/K", "1/K", 1e-7),
        ("×10⁻⁶ °C⁻¹", "1/K", 1e-6),
        ("10-20 cm2", "cm^2", 1e-20),
        ("C/min", "K/min", 1),
        ("J/mol K", "J/(mol*K)", 1),
        ("W/(m*K)", "W/(m*K)", 1),
        ("MPa*m^(1/2)", "MPa*m^(1/2)", 1),
        ("Gpa", "GPa", 1),
    ],
)
def test_parse_unit_accepts_common_spellings(text, expected_text, expected_value):
    """`expected_value` is a measurement of 1, converted to the unit `expected_text`."""
    unit = parse_unit(text)
    assert unit.text == expected_text
    assert unit.scale + unit.offset == pytest.approx(expected_value, abs=0, rel=1e-6)


@pytest.mark.parametrize("text", ["DSC", "589 nm", "9**9**9**9", "m^999999999", "(m", "m)"])
def test_parse_unit_returns_none_for_invalid_text(text):
    assert parse_unit(text) is None


def test_bundled_common_units_match_pint():
    assert load_common_units() == {symbol: query_registry(symbol) for symbol in COMMON_SYMBOLS.values()}
