import pytest

import symglass
from symglass.equation.summary import describe_size, format_with_error, group_tables
from symglass.equation.values import Value
from symglass.regression.digits import round_error


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [
        (-2.4133, 0.08534, "-2.4133 ± 0.0853"),
        (0.092, 0.1527, "0.092 ± 0.153"),
        (1.1, 0.2149, "1.10 ± 0.21"),
        (-63000, 6123, "-63000 ± 6100"),
        (1234, 153.2, "1234 ± 153"),
        (0, 0.1527, "0.00 ± 0.15"),
        (1.2345e-8, 2.345e-10, "(1.2345 ± 0.0234)e-8"),
    ],
)
def test_value_keeps_its_digits_and_error_ends_at_the_same_digit(value, error, expected):
    assert format_with_error(Value(value=value, error=round_error(error * (1 - 1e-9), value))) == expected


def test_size_states_the_number_count_and_the_significant_count(silicate_table):
    equation = symglass.fit("avg(a)", silicate_table, "Tg").equation
    assert describe_size(equation) == "4 numbers, all significant; 1 node"
    equation = equation.with_value("a", "CaO", Value(value=1.9, error=1, status="fitted"))
    assert describe_size(equation) == "4 numbers, 3 significant; 1 node"


def test_unused_tables_and_the_former_weight_are_not_printed(silicate_table):
    equation = symglass.fit("a + b*G_units + c*avg_modifier(radius)", silicate_table, "Tg").equation
    (block,) = group_tables(equation)
    assert set(equation.tables) - set(block.tables) == {"G"}
    assert block.tables["modifier_weight"].lookup(["SiO2", "CaO"]).tolist() == [0, 1]
    assert "a millionth, shown as 0" in str(equation)
