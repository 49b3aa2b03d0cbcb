from collections import Counter

import pytest

import symglass
from symglass.data import raw_table
from symglass.data.numbers import parse_number_cells
from symglass.data.options import DataOptions
from symglass.data.preparation import prepare_dataset

# The header N4 is ambiguous, which triggers the closure test. Row 4 has an empty input, and row 5 an empty target.
CSV_TEXT = """id,SiO2,Na2O,N4,rate,error,source,Tg
1,70,30,0.3,10,2,a,750
2,75,25,0.4,20,2,b,760
3,80,20,0.2,10,3,c,770
4,85,15,0.1,,3,d,780
5,90,10,0.5,20,2,e,
"""


@pytest.fixture
def csv_path(tmp_path):
    (tmp_path / "glasses.csv").write_text(CSV_TEXT)
    return tmp_path / "glasses.csv"


@pytest.fixture
def parse_counts(monkeypatch):
    counts = Counter()

    def parse_and_count_cells(column, *arguments):
        counts[column.name] += 1
        return parse_number_cells(column, *arguments)

    monkeypatch.setattr(raw_table, "parse_number_cells", parse_and_count_cells)
    return counts


def test_fit_parses_each_numeric_column_once(csv_path, parse_counts):
    assert len(prepare_dataset(csv_path, "Tg", DataOptions(inputs="rate", sigma="error"), 1)) == 3
    assert parse_counts == dict.fromkeys([1, 2, 3, 4, 5, 7], 1)


def test_prediction_parses_each_column_once(csv_path, parse_counts):
    assert symglass.predict("oxide-Tg", csv_path)["predicted"].notna().all()
    assert parse_counts == dict.fromkeys([0, 1, 2, 3, 4, 5, 7], 1)  # column 6 is text that the equation does not use


def test_sciglass_fit_parses_each_numeric_column_once(parse_counts):
    prepare_dataset("sciglass:SiO2,Na2O", "Tg", DataOptions(log=True, inputs="year"), 1)
    assert parse_counts == dict.fromkeys(["SiO2", "Na2O", "Tg (K)", "year"], 1)
