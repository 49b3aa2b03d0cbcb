"""The recovery of physical laws from simulated numeric columns, with and without constraints."""

import numpy as np
import pandas as pd
import pytest

import symglass
from symglass.expression.parser import parse_formula

PHYSICAL_LAWS = [
    ("pi*r^4*p/(8*mu*L)", ["r (m)", "p (Pa)", "mu (Pa*s)", "L (m)"], "Q (m^3/s)"),
    ("2*pi*sqrt(L/g)", ["L (m)", "g (m/s^2)"], "t (s)"),
    ("V*S/(K + S)", ["V (mol/s)", "S (mol/m^3)", "K (mol/m^3)"], "rate (mol/s)"),
    ("p + rho*g*h + rho*v^2/2", ["p (Pa)", "rho (kg/m^3)", "g (m/s^2)", "h (m)", "v (m/s)"], "head (Pa)"),
    ("v^2*sin(2*angle)/g", ["v (m/s)", "angle", "g (m/s^2)"], "distance (m)"),
]


def simulate_law(formula, headers, target, relative_noise=0.0):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 3, (500, len(headers))), columns=headers)
    columns = {header.split()[0]: table[header].to_numpy() for header in headers} | {"pi": np.pi}
    y = parse_formula(formula).evaluate(lambda leaf: columns[leaf.name])
    return table.assign(**{target: y + relative_noise * np.sqrt(np.mean(y**2)) * rng.normal(size=500)})


@pytest.mark.parametrize(("formula", "headers", "target"), PHYSICAL_LAWS)
def test_law_is_recovered_with_exact_constants(formula, headers, target):
    equation = symglass.discover(simulate_law(formula, headers, target), target, effort=0.05).equation
    assert equation.record.training.rmse < 1e-9
    assert equation.coefficient_count == 0
    assert equation.node_count <= 1.5 * parse_formula(formula).node_count


@pytest.mark.parametrize(("factor", "expected_coefficient_count"), [("2*pi", 0), ("6.17", 1)])
def test_noisy_constant_is_snapped_to_exact_value_only_if_it_is_a_multiple_of_pi(factor, expected_coefficient_count):
    table = simulate_law(f"{factor}*sqrt(L/g)", ["L (m)", "g (m/s^2)"], "t (s)", relative_noise=0.005)
    equation = symglass.discover(table, "t", effort=0.05).equation
    assert equation.coefficient_count == expected_coefficient_count
    assert ("pi" in equation.constants) == ("pi" in factor)


def test_noisy_constant_of_empirical_law_is_not_snapped_to_pi():
    table = simulate_law("7.3*L^3.1416", ["L"], "t (s)", relative_noise=0.002)
    equation = symglass.discover(table, "t", effort=0.02).equation
    assert equation.coefficient_count == 2
    assert "pi" not in equation.constants


@pytest.mark.parametrize(
    ("formula", "headers"), [("0.7*exp(2.3/(T - 0.41))", ["T (K)"]), ("1.3*p^1.7*exp(-4.1/u)", ["p (Pa)", "u"])]
)
def test_law_with_inner_constants_is_recovered(formula, headers):
    equation = symglass.discover(simulate_law(formula, headers, "y (m)"), "y", effort=0.3).equation
    assert equation.record.training.rmse < 1e-7
    assert equation.node_count <= 1.5 * parse_formula(formula).node_count


def test_skeletons_satisfy_max_nodes_and_do_not_depend_on_thread_count():
    table = simulate_law("0.7*exp(-t^2.6/9)*(1 + 0.3*t)", ["t (s)"], "y (m)", relative_noise=0.001)
    fronts = [symglass.discover(table, "y", effort=0.1, max_nodes=9, threads=count).front for count in (1, 3)]
    assert [equation.formula for equation in fronts[0]] == [equation.formula for equation in fronts[1]]
    assert max(equation.node_count for equation in fronts[0]) <= 9


def test_saturated_rows_do_not_make_constants_redundant():
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, [9, 3], (200, 2)), columns=["t", "u"])
    table["y"] = 1 - np.exp(-0.9 * table["t"] ** 2.6 * np.exp(9 - 6 * table["u"]))
    equation = symglass.fit("1 - exp(-a*t^n*exp(9 - b*u))", table, "y").equation
    assert equation.coefficient_count == 3


def test_dimensionless_option_excludes_constants_with_units():
    table = simulate_law("3.3*L + 0.7*g*t^2 + L*t/9", ["L (m)", "g (m/s^2)", "t (s)"], "y (m)")
    for equation in symglass.discover(table, "y", effort=0.05, dimensionless=True).front:
        assert not any(constant.unit for constant in equation.constants.values())


def test_equation_satisfies_upper_bound_and_monotonicity_constraint():
    table = simulate_law("sin(2*u) + u", ["u"], "y", relative_noise=0.01)
    equation = symglass.discover(table, "y", increasing="u", highest=2.5, effort=0.05).equation
    predictions = symglass.predict(equation, {"u": np.linspace(1.01, 2.99, 300)})["predicted"]
    assert (np.diff(predictions) >= -1e-9).all()
    assert symglass.predict(equation, {"u": [2.99, 50]})["predicted"].max() <= 2.5
    assert equation.record.held_out.r2 > 0.6
