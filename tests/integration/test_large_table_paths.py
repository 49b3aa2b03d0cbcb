"""The paths that large tables take, against the general ones."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import symglass
from symglass.analysis import prediction, uncertainty
from symglass.data import writing
from symglass.data.importers import text
from symglass.data.numbers import CELL_TEXT_DTYPE, parse_number_cells
from symglass.expression.notation import format_number

NUMBER_TEXTS = [
    "",
    "0",
    "1.234",
    "0.5",
    "120",
    "+5",
    ".5",
    "5.",
    "-1e3",
    "1e999",
    "inf",
    "nan",
    "1,5",
    "0x1",
    "1_0",
    "2 ",
]
pytestmark = pytest.mark.filterwarnings("ignore:.*domain|Extrapolation|Assumed")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(NUMBER_TEXTS), min_size=1, max_size=3), st.sampled_from(["", ".", ","]))
def test_arrow_and_python_parse_equal_numbers(cells, marks):
    actual = parse_number_cells(pd.Series(cells, dtype=CELL_TEXT_DTYPE), set(marks), ";")
    np.testing.assert_equal(tuple(actual), tuple(parse_number_cells(pd.Series(cells, dtype=object), set(marks), ";")))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a,1\n", "\n", "\r\n", ",", '"x,""y\n"', '""', " ", "b", "é,2\r"]), max_size=6))
def test_arrow_and_python_read_equal_cells(parts):
    content = "".join(["A,B\n", *parts]).encode()
    if text._is_strict_csv(content, ","):
        expected = [row or ["", ""] for row in csv.reader(io.StringIO(content.decode(), newline=""))]
        if {len(row) for row in expected} == {2}:
            assert text._read_strict_cells(content, ",", 2).to_numpy().tolist() == expected


@pytest.mark.parametrize("content", [b'a,"b\n1,2\n', b'a, "b"\n', b"a, b\n", b'a,b"\n', b'"a"b,c\n'])
def test_irregular_quotes_and_spaces_are_not_strict(content):
    assert not text._is_strict_csv(content, ",")


def test_batches_of_floats_and_text_keep_their_exact_text(monkeypatch):
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(size=500) * 10.0 ** rng.integers(-12, 20, 500), 0, -0.0, 1e-4, 1e9, 70, np.inf, np.nan]
    labels = np.resize(["007", 'a "b", c', "two\nlines", "=1", "é"], len(values))
    monkeypatch.setattr(writing, "MIN_BATCH_ROWS", 100)
    monkeypatch.setattr(writing, "BATCH_CELL_COUNT", 1)
    content = writing.encode_csv(pd.DataFrame({"x": values, "label": labels}))
    assert content.startswith(b"\xef\xbb\xbfx,label\n")
    expected = [["" if np.isnan(x) else format_number(x), label.replace("=", "'=")] for x, label in zip(values, labels)]
    assert list(csv.reader(io.StringIO(content.decode(), newline="")))[1:] == expected


@pytest.fixture
def borates():
    amounts = np.linspace(0, 40, 21)
    return pd.DataFrame({"B2O3": 100 - amounts, "Na2O": 0.7 * amounts, "Rb2O": 0.3 * amounts})


def test_batched_predictions_equal_unbatched_ones(borates, monkeypatch):
    expected = symglass.predict("borate-study-Tg", borates)
    monkeypatch.setattr(prediction, "BATCH_ROW_COUNT", 4)
    pd.testing.assert_frame_equal(symglass.predict("borate-study-Tg", borates), expected, rtol=1e-12)


@pytest.mark.parametrize("overrides", ["G:Na2O=32+-2,G:B2O3=78+-2", "G:Na2O=32+-90,G:B2O3=78+-60"])
def test_surrogates_agree_with_many_draws(borates, monkeypatch, overrides):
    expected = symglass.propagate("borate-study-Tg", borates, set=overrides).table
    monkeypatch.setattr(uncertainty, "MAX_EXHAUSTIVE_SIZE", 0)
    actual = symglass.propagate("borate-study-Tg", borates, set=overrides).table
    for name in ("mean", "sd", "band_lower", "band_upper"):
        assert (abs(actual[name] - expected[name]) <= 0.06 * expected["sd"] + 1e-9).all()
    assert list(actual["undefined_draws"]) == list(expected["undefined_draws"])
    # The wide distributions have no valid surrogate, so they are sampled as before.
    assert np.allclose(actual["sd"], expected["sd"], rtol=1e-9) == ("90" in overrides)
