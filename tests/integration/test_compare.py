import multiprocessing
import sys
import threading
import time
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from helpers import CallbackMonitor, run_cli, run_program

import symglass
from symglass.comparison.baselines import BASELINES
from symglass.core.context import RunContext
from symglass.core.errors import CancelledError

INSTALLED_BASELINES = [name for name, baseline in BASELINES.items() if find_spec(baseline.package)]


def has_completed_job(stage, completed_fraction):
    return bool(completed_fraction)


def test_models_are_independent_of_test_targets(silicate_table):
    options = {"models": ["native", "gep", *INSTALLED_BASELINES], "folds": 1, "effort": 0.02}
    comparison, shifted_table = symglass.compare(silicate_table, "Tg", **options), silicate_table.copy()
    shifted_table.loc[comparison.splits[0].test, "Tg (°C)"] += 300
    shifted_comparison = symglass.compare(shifted_table, "Tg", **options)
    assert len(comparison.runs) == 2 + len(INSTALLED_BASELINES)
    for label, runs in comparison.runs.items():
        np.testing.assert_array_equal(runs[0].predictions, shifted_comparison.runs[label][0].predictions)
    assert (shifted_comparison.metrics["RMSE"] > 250).all()


def test_component_split_assigns_all_rows_with_the_component_to_the_test_set():
    options = {"models": "native,knn", "split": "component:Rb2O", "effort": 0.03}
    comparison = symglass.compare("sciglass:alkali-borate", "Tg", **options)
    rubidium_mask = comparison.data.glasses.get_fraction("Rb2O") > 0
    assert list(comparison.test_predictions.rows) == list(np.flatnonzero(rubidium_mask))
    assert "Rb2O" not in comparison.model("native").domain.components


def test_engine_failure_or_missing_package_excludes_only_the_affected_model(silicate_table, monkeypatch):
    monkeypatch.setenv("SYMGLASS_PYSR_PYTHON", f'"{sys.executable}" -c "raise SystemExit(3)"')
    monkeypatch.setitem(BASELINES, "catboost", BASELINES["catboost"]._replace(package="absent_package"))
    comparison = symglass.compare(silicate_table, "Tg", models="pysr,catboost,additive", folds=2, repeats=2, threads=1)
    assert (list(comparison.metrics.index), len(comparison.splits)) == (["Additive"], 4)
    assert "exit status 3" in comparison.notes[0]
    assert "pip install absent_package" in comparison.notes[1]


@pytest.mark.filterwarnings("error")
def test_cancellation_from_another_thread_terminates_running_jobs(silicate_table):
    context, workers, cancellation_times = RunContext(), [], []

    def cancel_run():
        workers.extend(multiprocessing.active_children())
        cancellation_times.append(time.monotonic())
        context.cancel()

    # The timer fires after the baseline job completes, and minutes before the search reaches its time limit.
    monitor = CallbackMonitor(has_completed_job, threading.Timer(0.5, cancel_run).start)
    options = {"models": "forest,native", "folds": 1, "effort": 100, "time": 300, "threads": 2}
    with pytest.raises(CancelledError):
        symglass.compare(silicate_table, "Tg", **options, monitor=monitor, context=context)
    assert time.monotonic() - cancellation_times[0] < 20
    assert monitor.call_count == 1
    assert workers and not any(worker.is_alive() for worker in workers)
    assert list(symglass.compare(silicate_table, "Tg", models="additive", folds=2, threads=2).runs) == ["Additive"]


@pytest.mark.filterwarnings("error")
def test_cancellation_skips_remaining_sequential_jobs(silicate_table):
    context = RunContext()
    monitor = CallbackMonitor(has_completed_job, context.cancel)
    with pytest.raises(CancelledError):
        symglass.compare(silicate_table, "Tg", models="additive", folds=5, threads=1, monitor=monitor, context=context)
    assert monitor.call_count == 1


def test_runner_module_does_not_import_numba():
    script = "import sys, symglass.comparison.runner; print('numba' in sys.modules)"
    assert run_program(sys.executable, "-c", script).strip() == "False"


def test_compare_command_writes_report_figures_and_tables(silicate_table, tmp_path):
    silicate_table.assign(**{"<b>=a_b% (K)": np.arange(40.0) % 7 + 1}).to_csv(tmp_path / "t.csv", index=False)
    options = ("--models", "native,additive", "--effort", 0.02, "--ternary", "SiO2,Na2O,CaO", "--inputs", "<b>=a_b%")
    process = run_cli("compare", "t.csv", "--target", "Tg", "--out", ".", *options, cwd=tmp_path)
    assert process.returncode == 0
    assert "Equation (native)" in process.stdout
    assert "<b>" not in (tmp_path / "report.html").read_text("utf-8")
    figure_names = {path.name for path in (tmp_path / "figures").iterdir()}
    assert {"shap.pdf", "ternary-native.pdf", "ternary-additive.pdf"} <= figure_names
    assert pd.read_csv(tmp_path / "tables/metrics.csv")["R2"].min() > 0.8
