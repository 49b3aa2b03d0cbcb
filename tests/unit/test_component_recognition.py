import numpy as np
import pandas as pd
import pytest

import symglass
from symglass.chemistry.composition_text import parse_composition
from symglass.core.errors import OptionError
from symglass.data.options import DataOptions
from symglass.data.preparation import prepare_dataset

COEFFICIENTS = {"SiO2": 1000, "Al2O3": 1400, "CaO": 900, "Na2O": 300, "FeO": 500}
FERROUS_SPELLINGS = "FeOT FeOt FeO* FeOtot FeO(T) FeO_T FeO_total TFeO FEOT feot ΣFeO FeOᵀ FeOt_Liq".split()


@pytest.fixture
def table():
    minor_amounts = np.random.default_rng(0).uniform([5, 3, 3, 0.5], [14, 12, 11, 4], (20, 4)).round(2)
    frame = pd.DataFrame(np.c_[100 - minor_amounts.sum(axis=1), minor_amounts], columns=list(COEFFICIENTS))
    return frame.assign(Tg=frame @ pd.Series(COEFFICIENTS) / 100)


def read_table(table, basis="mol", **options):
    return prepare_dataset(table, "Tg", DataOptions(basis=basis, **options), 3)


def fit_coefficients(table, **options):
    dataset = read_table(table, **options)
    return dict(zip(dataset.glasses.components, np.linalg.lstsq(dataset.glasses.fractions, dataset.y)[0]))


@pytest.mark.parametrize("header", [*FERROUS_SPELLINGS, "FeO (T)", "FeO total", "Total FeO", "FeO* (mol%)"])
def test_total_iron_is_ferrous_oxide(table, header):
    table = table.rename(columns={"FeO": header})
    assert fit_coefficients(table) == pytest.approx(COEFFICIENTS)
    assert f"Read '{header}', the total iron, as FeO." in read_table(table).notes
    for name in ("FeO", header):
        components = ["SiO2", "Al2O3", "CaO", "Na2O", name]
        assert fit_coefficients(table, components=components) == pytest.approx(COEFFICIENTS)


@pytest.mark.parametrize("header", ["Fe2O3T", "TFe2O3", "Fe2O3(t)", "Fe₂O₃*", "Fe2O3 tot", "Fe_2O_3^T"])
def test_total_iron_is_ferric_oxide(table, header):
    assert fit_coefficients(table.rename(columns={"FeO": header}))["Fe2O3"] == pytest.approx(500)


def test_total_iron_is_not_added_to_separate_oxides(table):
    table = table.assign(FeO=table["FeO"] - 0.4, Fe2O3=0.4)
    totals = table["FeO"] + 0.8
    actual, expected = read_table(table.assign(FeOT=totals, Fe2O3T=totals / 2, F=0.0)), read_table(table)
    assert actual.compute_fingerprint() == expected.compute_fingerprint()


def test_total_iron_completes_rows_without_separate_oxides(table):
    table = table.assign(FeOT=table["FeO"], FeO=table["FeO"].where(table.index < 8), Fe2O3=0.0)
    assert fit_coefficients(table) == pytest.approx(COEFFICIENTS)


def test_total_iron_replaces_single_separate_oxide(table):
    assert fit_coefficients(table.assign(FeOT=table["FeO"], FeO=0.3)) == pytest.approx(COEFFICIENTS)


@pytest.mark.parametrize("pattern", ["{}_Liq", "{} (melt)", "glass {}", "{}Liq", "{}.norm", "{}_Liq (mol%)", "x{}"])
def test_qualified_headers_are_components(table, pattern):
    table = table.rename(columns={name: pattern.format(name) for name in COEFFICIENTS})
    assert fit_coefficients(table) == pytest.approx(COEFFICIENTS)


@pytest.mark.parametrize("pattern", ["w({})", "{}_mass", "{}_wt_Liq"])
def test_qualifier_states_basis(table, pattern):
    table = table.rename(columns={name: pattern.format(name) for name in COEFFICIENTS})
    assert read_table(table, basis=None).basis == "wt"


def test_subscript_markup_is_removed(table):
    table = table.rename(columns={"SiO2": "SiO$_2$", "Al2O3": "Al_{2}O_{3}", "Na2O": "Na_2O"})
    assert fit_coefficients(table) == pytest.approx(COEFFICIENTS)


def test_melt_is_preferred_to_other_phases(table):
    table = table.rename(columns={name: f"{name}_Liq" for name in COEFFICIENTS})
    table = table.assign(SiO2_Ol=40.0, MgO_Ol=60.0, SiO2_Liq_sd=0.3)
    assert fit_coefficients(table) == pytest.approx(COEFFICIENTS)


def test_two_equivalent_compositions_require_components(table):
    table = table.rename(columns={name: f"{name}_nominal" for name in COEFFICIENTS})
    table = table.assign(SiO2_measured=70.0, CaO_measured=30.0)
    with pytest.raises(OptionError, match=r"2 compositions.*`components`"):
        read_table(table)
    components = [f"{name}_nominal" for name in COEFFICIENTS]
    assert fit_coefficients(table, components=components) == pytest.approx(COEFFICIENTS)


@pytest.mark.parametrize("header", ["P", "V", "C", "K", "N", "Tm", "P (Pa)", "Tm (K)", "P_GPa"])
def test_quantity_that_improves_totals_is_not_element(table, header):
    table[list(COEFFICIENTS)] *= 0.975
    table[header] = np.resize([2.0, 2.5, 3.0], len(table))
    assert fit_coefficients(table) == pytest.approx(COEFFICIENTS)


def test_element_that_closes_totals_is_component(table):
    assert fit_coefficients(table.rename(columns={"FeO": "P"}))["P"] == pytest.approx(500)


def test_phosphorus_in_a_single_glass_is_component(table):
    table.loc[1:, ["SiO2", "FeO"]] = np.c_[table["SiO2"] + table["FeO"], np.zeros(len(table))][1:]
    table["Tg"] = table[list(COEFFICIENTS)] @ pd.Series(COEFFICIENTS) / 100
    assert fit_coefficients(table.rename(columns={"FeO": "P"}))["P"] == pytest.approx(500)


@pytest.mark.parametrize("header", ["RE2O3", "R2O", "FeO (calc)", "H2O+", "FeO+MnO"])
def test_unrecognized_component_required_for_closure_is_rejected(table, header):
    table = table.rename(columns={"FeO": header})
    with pytest.raises(OptionError, match=r"totals .* need .*`ignore`"):
        read_table(table, normalize=True)
    assert len(read_table(table, ignore=[header]).glasses.components) == 4


def test_derived_columns_are_not_missing_components(table):
    table[list(COEFFICIENTS)] *= 0.98
    table = table.assign(**{"SiO2 error": 2.0, "K2O/Na2O": 2.0, "CO2 (ppm)": 2.0, "LOI": 2.0})
    assert fit_coefficients(table) == pytest.approx(COEFFICIENTS)


def test_prediction_reads_total_iron_and_skips_pressure(table):
    def predict_values(glasses):
        return symglass.predict("oxide-Tg", glasses, basis="mol")["predicted"].to_numpy()

    expected = predict_values(table)
    assert np.isfinite(expected).all()
    assert predict_values(table.rename(columns={"FeO": "FeO*"}).assign(P=0.5)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(Ge0.20Se0.80)90Bi10", [("Ge", 18), ("Se", 72), ("Bi", 10)]),
        ("(Ge20Se80)0.9Bi0.1", [("Ge", 0.18), ("Se", 0.72), ("Bi", 0.1)]),
        ("[(Ge0.25Se0.75)0.8Bi0.2]90Ge10", [("Ge", 18), ("Se", 54), ("Bi", 18), ("Ge", 10)]),
        ("Ge20(Se0.5Te0.5)80", [("Ge", 20), ("Se", 40), ("Te", 40)]),
        ("(GeS2)80(Ga2S3)20", [("GeS2", 80), ("Ga2S3", 20)]),
        ("{(TeO2)0.7-(ZnO)0.3}90-(Na2O)10", [("TeO2", 63), ("ZnO", 27), ("Na2O", 10)]),
        ("(70TeO2-30ZnO)90(Na2O)10", [("TeO2", 63), ("ZnO", 27), ("Na2O", 10)]),
        ("90(Ge20Se80)-10AgI", [("Ge", 18), ("Se", 72), ("AgI", 10)]),
        ("90Ge20Se80-10(AgI)", [("Ge", 18), ("Se", 72), ("AgI", 10)]),
        ("Ge_{20}Se_{79}Bi", [("Ge", 20), ("Se", 79), ("Bi", 1)]),
        ("40Ca(NO3)2-60KNO3", [("Ca(NO3)2", 40), ("KNO3", 60)]),
        ("(NH4)2SO4", [("(NH4)2SO4", 100)]),
        ("As2Se3", [("As2Se3", 100)]),
    ],
)
def test_bracketed_composition_is_expanded(text, expected):
    assert parse_composition(text) == [(name, pytest.approx(amount)) for name, amount in expected]


@pytest.mark.parametrize("text", ["(Ge20Se70)90Bi10", "(Ge20Se80)100-xBix", "(Ge20Se80", "(" * 900 + ")" * 900, "()"])
def test_malformed_group_is_rejected(text):
    assert parse_composition(text) is None


def test_text_column_reduces_to_elements():
    glasses = ["Ge20Se80", "(Ge0.2Se0.8)0.9Bi0.1", "GeSe3", "(Ge30Se70)95Bi5"]
    table = pd.DataFrame({"Glass": glasses, "Tg": [420, 428, 450, 481]})
    assert fit_coefficients(table) == pytest.approx({"Ge": 900, "Se": 300, "Bi": 500})


def test_volume_percentages_are_not_components(table):
    table = table.rename(columns={name: f"{name} (vol%)" for name in COEFFICIENTS})
    assert not read_table(table, basis=None).glasses.components
