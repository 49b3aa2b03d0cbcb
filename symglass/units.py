"""Parsing of units in table headers, and unit algebra. pint supplies the unit definitions.

A unit is stored as text such as `kJ/(mol*K)`. Calculations use a mapping from symbol to exponent.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from importlib.resources import files
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from symglass.core.arrays import FloatArray
from symglass.unit_spelling import COMMON_SYMBOLS, Spelling, list_spellings, normalize_spelling, split_logarithm

type UnitPowers = Mapping[str, Fraction]
type Dimension = frozenset[tuple[str, float]]

MAX_LENGTH = 60
MAX_INTERPRETATIONS = 200
# pint's definitions of `COMMON_SYMBOLS`, from `scripts/build_units.py`, so that most runs need not load pint.
COMMON_UNITS_PATH = files(__package__) / "common_units.json"

_POWER_OF_TEN = re.compile(r"(?:[x*]\s*)?(?:10\s*\^\s*\(?([-+]?\d\d?)\)?|10(-\d\d?)|1[eE]([-+]?\d\d?))\s*\*?\s*")
_EXPONENT = r"(?:\^\s*)?(-?\d\d?(?:\.\d{1,6})?)|\^\s*\((-?\d{1,4}(?:/[1-9]\d{0,3}|\.\d{1,6})?)\)"
# A 1 is only a numerator: `1 MHz` and `150 °C` are test conditions.
_FACTOR = re.compile(rf"\s*([*/.]?)\s*(?:(\()|(\)|1(?=\s*(?:[/)]|$))|%|°?[^\W\d]+|°)(?:{_EXPONENT})?)")
_KELVIN_SCALES_AND_OFFSETS = {"°C": (1.0, 273.15), "°F": (5 / 9, 459.67 * 5 / 9)}
# A spelling is corrected only if the result has the dimension of one of these, so that `(mass)` is not a unit.
_PLAUSIBLE_UNITS = (
    "% K 1/K K/s m 1/m m^2 m^3 1/m^3 s 1/s m/s m/s^2 m^2/s g g/m^2 g/m^3 g/(m^2*s) g/mol m^3/g m^3/mol mol/m^3 "
    "Pa 1/Pa Pa/K Pa*s Pa*m^(1/2) N N/m J J*s J/g J/mol J/K J/(g*K) J/(mol*K) J/(m^3*K) W W/m^2 W/(m*K) W/(m^2*K) "
    "Ω Ω*m S/m S*K/m V/m dB/m l/(mol*m) m^2/W"
)


class Unit(NamedTuple):
    """The unit of a column. `scale * value + offset` converts its values to the unit `text`.

    A logarithm is a plain number, so only its `input_text`, such as `log10(Pa*s)`, has the unit.
    """

    input_text: str  # the unit in the header, in canonical spelling
    text: str
    scale: float = 1.0
    offset: float = 0.0


class RootQuantity(NamedTuple):
    """A unit, expressed in pint's root units."""

    magnitude: float
    dimensionality: Mapping[str, float]


class _Interpretation(NamedTuple):
    powers: UnitPowers
    cost: float
    requires_quantity: bool


@cache
def _load_registry() -> Any:
    # Importing pint and building its registry takes longer than a small prediction.
    import pint

    registry = pint.UnitRegistry()
    # pint's decibel is a logarithmic ratio, which has no linear conversion such as dB/km to dB/m.
    registry.define("linear_decibel = [attenuation]")
    return registry


@cache
def _find_symbol(name: str) -> str | None:
    """Return the symbol of the linear unit that pint defines as `name`, or None."""
    if name == "°":
        return "deg"
    registry = _load_registry()
    matches = registry.parse_unit_name(name)
    # pint accepts a prefix on a constant: `mk` would be a thousandth of the Boltzmann constant.
    if not matches or (matches[0][0] and matches[0][1].endswith("_constant")):
        return None
    symbol = str(registry.get_symbol(name))
    # pint reads a final s as a plural, but `Pas` and `kms` end with the second.
    if name == f"{symbol}s" and symbol not in ("kg", "lb", "mol", "bar"):
        return None
    if symbol in _KELVIN_SCALES_AND_OFFSETS or symbol == "C":
        return "coulomb" if symbol == "C" else symbol
    is_linear = registry.Quantity(0.0, matches[0][1]).to_root_units().magnitude == 0
    is_parsable = re.fullmatch(r"%|°?[^\W\d]+", symbol) and registry.parse_unit_name(symbol)
    return symbol if is_linear and is_parsable else None


def _parse_factors(text: str) -> list[tuple[str, Fraction]] | None:
    """Return the names in `text` with their exponents. pint's parser is unsafe here: it would evaluate 9**9**9."""
    stack: list[tuple[int, list[tuple[str, Fraction]]]] = [(1, [])]
    position, sign = 0, 1
    while position < len(text):
        if not (match := _FACTOR.match(text, position)):
            return None
        position, exponent = match.end(), Fraction(match[4] or match[5] or 1)
        # A space or a dot continues the denominator: W/m K is W/(m*K), and J/mol.K is J/(mol*K).
        sign = {"/": -1, "*": 1}.get(match[1], sign)
        if match[2]:
            stack.append((sign, []))
            sign = 1
        elif match[3] == ")":
            if len(stack) == 1:
                return None
            sign, factors = stack.pop()
            stack[-1][1].extend((name, power * sign * exponent) for name, power in factors)
        elif match[3] != "1":
            stack[-1][1].append((match[3], sign * exponent))
    return stack[0][1] if len(stack) == 1 else None


def _list_factor_spellings(name: str, power: Fraction, celsius: bool, common_only: bool) -> Sequence[Spelling]:
    if name == "C" and not celsius:
        return [Spelling(("coulomb",), 0)]
    spellings = list_spellings(name)
    if name in COMMON_SYMBOLS or (common_only and name != "ms") or not (symbol := _find_symbol(name)):
        return spellings
    # `ms-1` is as likely to be m/s as 1/ms, but `mK` and `ms` alone are one symbol, and so are `G` and `H`.
    if name == "ms" and power < 0:
        return [Spelling((symbol,), 0), Spelling(("m", "s"), 0)]
    corrections = (spelling._replace(requires_quantity=len(name) == 1) for spelling in spellings)
    return [Spelling((symbol,), 0), *corrections]


def _list_interpretations(text: str, celsius: bool, common_only: bool) -> Iterator[_Interpretation]:
    """Yield the interpretations of `text`. An underscore is part of a name, a product or a quotient."""
    variants = dict.fromkeys([text, text.replace("_", " "), text.replace("_", "/", 1).replace("_", " ")])
    for index, variant in enumerate(variants):
        # The exponent in `gcm-3` belongs to the last symbol, so each factor also needs the sign of its position.
        factors = _parse_factors(variant.strip())
        signs = _parse_factors(re.sub(rf"(?<=[^\W\d])(?:{_EXPONENT})", " ", variant).strip())
        if factors is None or signs is None or len(factors) != len(signs):
            continue
        choices = [_list_factor_spellings(name, power, celsius, common_only) for name, power in factors]
        for spellings in islice(product(*choices), MAX_INTERPRETATIONS):
            terms = []
            for spelling, (_, power), (_, sign) in zip(spellings, factors, signs):
                terms += [*({symbol: sign} for symbol in spelling.symbols[:-1]), {spelling.symbols[-1]: power}]
            cost = bool(index) + sum(spelling.cost for spelling in spellings)
            if _has_finite_magnitude(powers := multiply_powers(*terms)):
                yield _Interpretation(powers, cost, any(spelling.requires_quantity for spelling in spellings))


def _has_finite_magnitude(unit: UnitPowers) -> bool:
    magnitudes = [_convert_to_root_units({name: Fraction(1)}).magnitude for name in unit]
    return (
        min(magnitudes, default=1) > 0 and np.abs(np.log10(magnitudes) * np.array([*unit.values()], float)).sum() < 100
    )


def _select_interpretations(interpretations: list[_Interpretation], expected_units: Sequence[str]) -> list[UnitPowers]:
    """Return the lowest-cost `interpretations` with an expected dimension, else a plausible one, else zero cost."""
    if len(interpretations) > 1 or any(item.cost for item in interpretations):
        dimensions = [_get_dimension(format_powers(item.powers)) for item in interpretations]
        expected_dimensions, plausible_dimensions = (
            set(map(_get_dimension, units)) for units in (expected_units, _PLAUSIBLE_UNITS.split())
        )
        pairs = list(zip(interpretations, dimensions))
        interpretations = (
            [item for item, dimension in pairs if dimension in expected_dimensions]
            or [item for item, dimension in pairs if dimension in plausible_dimensions and not item.requires_quantity]
            or [item for item in interpretations if not item.cost][:1]
        )
    min_cost = min((item.cost for item in interpretations), default=0)
    return [item.powers for item in interpretations if item.cost == min_cost]


def _build_unit(powers: UnitPowers, exponent: int, is_difference: bool) -> Unit:
    label = f"10^{exponent} {format_powers(powers)}".replace(" 1/", "/").strip() if exponent else format_powers(powers)
    scale, offset = 10.0**exponent, 0.0
    for symbol, (kelvin_scale, kelvin_offset) in _KELVIN_SCALES_AND_OFFSETS.items():
        if symbol in powers:
            scale *= kelvin_scale ** float(powers[symbol])
            offset = kelvin_offset if powers == {symbol: 1} and not is_difference else 0.0
    kelvin_factors = ({"K" if name in _KELVIN_SCALES_AND_OFFSETS else name: power} for name, power in powers.items())
    return Unit(label, format_powers(multiply_powers(*kelvin_factors)), scale, offset)


@lru_cache(maxsize=4096)
def list_units(
    text: str, expected_units: tuple[str, ...] = (), celsius: bool = True, common_only: bool = False
) -> tuple[Unit, ...]:
    """Return the candidate units for `text`: none if it is not a unit, and several if it is ambiguous.

    A unit with the dimension of one of `expected_units` is preferred. With `celsius`, C means °C and not coulomb.
    With `common_only`, pint's other units are not considered.
    """
    if len(text) > MAX_LENGTH:
        return ()
    text = normalize_spelling(text)
    if text.lower() in ("", "-", "1", "a.u.", "dimensionless", "unitless"):
        return (Unit("", ""),)
    prefix = _POWER_OF_TEN.match(text)
    exponent = int(next(filter(None, prefix.groups()))) if prefix else 0
    text, delta_count = re.subn(r"Δ\s*(?=[°KCFk])", "", text[prefix.end() if prefix else 0 :].lstrip(". "))
    interpretations = _select_interpretations(list(_list_interpretations(text, celsius, common_only)), expected_units)
    return tuple(dict.fromkeys(_build_unit(powers, exponent, bool(delta_count)) for powers in interpretations))


def parse_unit(text: str, celsius: bool = True) -> Unit | None:
    """Parse a unit such as `g/cm3`, `10^-7/K` or `log Pa s`, or return None.

    Return the first interpretation of an ambiguous `text`. To reject one, call `list_units`.
    """
    function, argument = split_logarithm(text)
    units = list_units(argument, celsius=celsius)
    return make_logarithmic_unit(function, units[0]) if units else None


def make_logarithmic_unit(function: str, unit: Unit) -> Unit:
    """Return the unit of `function` (`log10` or `ln`) of a value in `unit`, or `unit` if `function` is empty."""
    return Unit(f"{function}({unit.input_text})".removesuffix("()"), "") if function else unit


def has_dimension_of(unit: Unit, units: Sequence[str] = tuple(_PLAUSIBLE_UNITS.split())) -> bool:
    """Return whether `unit` converts to one of `units`, which default to those of common physical quantities."""
    return unit.text in units or any(_get_dimension(unit.text) == _get_dimension(text) for text in units)


@cache
def _get_dimension(unit: str) -> Dimension:
    dimensionality = _convert_to_root_units(parse_powers(unit)).dimensionality
    return frozenset((base, round(power, 6)) for base, power in dimensionality.items() if round(power, 6))


def parse_powers(text: str) -> UnitPowers:
    """Parse the output of `format_powers`."""
    return multiply_powers(*({name: power} for name, power in _parse_factors(text) or []))


def multiply_powers(*units: UnitPowers) -> UnitPowers:
    result: dict[str, Fraction] = {}
    for unit in units:
        for name, power in unit.items():
            result[name] = result.get(name, Fraction(0)) + power
    return {name: power for name, power in result.items() if power}


def raise_powers(unit: UnitPowers, exponent: Fraction | int) -> UnitPowers:
    return {name: power * exponent for name, power in unit.items() if exponent}


def format_powers(unit: UnitPowers) -> str:
    def format_factor(name: str, power: Fraction) -> str:
        return name if power == 1 else f"{name}^{power}" if power.denominator == 1 else f"{name}^({power})"

    names = sorted(unit, key=lambda name: name != "K")
    numerator = "*".join(format_factor(name, unit[name]) for name in names if unit[name] > 0)
    divisors = [format_factor(name, -power) for name, power in unit.items() if power < 0]
    denominator = f"({'*'.join(divisors)})" if len(divisors) > 1 else "".join(divisors)
    return f"{numerator or 1}/{denominator}" if denominator else numerator


def query_registry(symbol: str) -> RootQuantity:
    linear_symbol = {"dB": "linear_decibel", "°C": "K", "°F": "degR"}.get(symbol, symbol)
    quantity = _load_registry().Quantity(1.0, linear_symbol).to_root_units()
    return RootQuantity(quantity.magnitude, dict(quantity.dimensionality))


@cache
def load_common_units() -> dict[str, RootQuantity]:
    return {symbol: RootQuantity(*item) for symbol, item in json.loads(COMMON_UNITS_PATH.read_bytes()).items()}


def _convert_to_root_units(unit: UnitPowers) -> RootQuantity:
    magnitude, dimensionality = 1.0, dict[str, float]()
    for symbol, power in unit.items():
        factor = load_common_units().get(symbol) or query_registry(symbol)
        magnitude *= factor.magnitude ** float(power)
        for base, exponent in factor.dimensionality.items():
            dimensionality[base] = dimensionality.get(base, 0) + exponent * float(power)
    return RootQuantity(magnitude, {base: exponent for base, exponent in dimensionality.items() if exponent})


def get_dimensionless_factor(unit: UnitPowers) -> float | None:
    """Return the numeric value of a `unit` such as kJ/J, or None if it has a dimension."""
    if not unit:
        return 1.0
    quantity = _convert_to_root_units(unit)
    has_dimension = any(abs(power) > 1e-9 for power in quantity.dimensionality.values())
    return None if has_dimension else float(f"{quantity.magnitude:.15g}")


def build_dimension_matrix(units: Sequence[str]) -> FloatArray:
    """Return one row per unit: its exponents of the base dimensions, then the logarithm of its magnitude."""
    quantities = [_convert_to_root_units(parse_powers(unit)) for unit in units]
    bases = sorted({base for quantity in quantities for base in quantity.dimensionality})
    exponents = [[quantity.dimensionality.get(base, 0) for base in bases] for quantity in quantities]
    return np.array([[*row, np.log(quantity.magnitude)] for row, quantity in zip(exponents, quantities)], float)


def get_conversion_factor(source: str, destination: str) -> float | None:
    """Return the factor that converts a value from `source` to `destination`, or None if their dimensions differ."""
    return get_dimensionless_factor(multiply_powers(parse_powers(source), raise_powers(parse_powers(destination), -1)))
