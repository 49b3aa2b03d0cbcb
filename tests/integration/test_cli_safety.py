"""Interrupts, write errors and invalid seeds on the command line."""

import os
import signal
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
from helpers import run_cli, run_program

import symglass
from symglass.core.monitor import Monitor
from symglass.report.comparison_directory import COMPARISON_FILE_PATTERNS

# The program sends SIGINT to itself while it renders its first figure, or passes it to the worker.
INTERRUPTED_CLI_SOURCE = """
import signal, sys
from matplotlib.figure import Figure
from symglass.cli.main import run_cli
from symglass.core.worker import Worker
signal.signal(signal.SIGINT, signal.default_int_handler)
signals = [signal.SIGINT] * int(sys.argv.pop(1))
def add_interrupts(function):
    def mock_function(*arguments, **keywords):
        while signals:
            signal.raise_signal(signals.pop())
        return function(*arguments, **keywords)
    return mock_function
Figure.savefig, Worker.submit = add_interrupts(Figure.savefig), add_interrupts(Worker.submit)
run_cli()
"""
FIT_ARGUMENTS = ("fit", "avg(a)", "glasses.csv", "--target", "Tg", "--out", "out")
DISCOVER_ARGUMENTS = ("discover", "glasses.csv", "--target", "Tg", "--effort", "0.05", "--no-holdout", "--out", "out")
COMPARE_ARGUMENTS = (
    "compare",
    "glasses.csv",
    "--target",
    "Tg",
    "--models",
    "additive",
    "--threads",
    "1",
    "--out",
    "out",
)
UNCERTAINTY_ARGUMENTS = ("uncertainty", "borate-study-Tg", "70B2O3-30Na2O", "--out", "out")
CALIBRATE_ARGUMENTS = (
    "calibrate",
    "borate-study-Tg",
    "sciglass:B2O3,Rb2O",
    "--unknown",
    "G:Rb2O",
    "--out",
    "out/c.json",
)
JUDD_OFELT_ARGUMENTS = ("judd-ofelt", "bands.csv", "--ion", "Er", "--index", "1.5", "--out", "out")
PRINTING_COMMANDS = [("--help",), ("export", "oxide-Tg", "--to", "python"), ("predict", "oxide-Tg", "70SiO2-30Na2O")]


@pytest.fixture(autouse=True)
def working_directory(silicate_table, tmp_path, monkeypatch):
    silicate_table.to_csv(tmp_path / "glasses.csv", index=False)
    (tmp_path / "bands.csv").write_text("level,f\n4I13/2,1.5e-6\n4I11/2,6e-7\n4F9/2,2e-6\n2H11/2,8e-6\n4F7/2,2e-6\n")
    monkeypatch.chdir(tmp_path)


def run_with_interrupts(interrupt_count, arguments):
    command = [sys.executable, "-c", INTERRUPTED_CLI_SOURCE, str(interrupt_count), *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def run_with_streams(arguments, stdout, stderr=subprocess.PIPE):
    return subprocess.run([sys.executable, "-m", "symglass", *arguments], stdout=stdout, stderr=stderr, text=True)


@pytest.fixture
def closed_pipe():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    yield write_descriptor
    os.close(write_descriptor)


@pytest.mark.parametrize(
    ("arguments", "filename"),
    [
        (FIT_ARGUMENTS, "report.html"),
        (DISCOVER_ARGUMENTS, "report.html"),
        (COMPARE_ARGUMENTS, "report.html"),
        (UNCERTAINTY_ARGUMENTS, "bands.pdf"),
        (CALIBRATE_ARGUMENTS, "c.json"),
        (JUDD_OFELT_ARGUMENTS, "report.html"),
    ],
)
def test_output_is_written_after_one_interrupt(arguments, filename):
    process = run_with_interrupts(1, arguments)
    assert process.returncode == 0, process.stderr
    assert "Ctrl-C again" in process.stderr
    assert "Wrote" in process.stdout
    assert Path("out", filename).is_file()
    assert not list(Path("out").glob(".*"))
    if arguments is COMPARE_ARGUMENTS:
        for path in filter(Path.is_file, Path("out").rglob("*")):
            assert any(fnmatch(path.relative_to("out"), pattern) for pattern in COMPARISON_FILE_PATTERNS)


def test_worker_draws_the_same_figures_as_the_main_process():
    script = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules)); import symglass.cli.main as m; m.run_cli()"
    )
    modules = run_program(sys.executable, "-c", script, *FIT_ARGUMENTS, "--threads", 2).split()
    assert not {"matplotlib", "pint", "sklearn", "sympy", "scipy.stats"} & set(modules)
    symglass.write_results(symglass.fit("avg(a)", "glasses.csv", "Tg"), "expected")
    for name in ("manuscript/parity.png", "figures/parity.pdf"):
        assert Path("out", name).read_bytes() == Path("expected", name).read_bytes()


def test_two_interrupts_abort_without_output():
    process = run_with_interrupts(2, UNCERTAINTY_ARGUMENTS)
    assert process.returncode == 130
    assert "Traceback" not in process.stderr
    assert not Path("out").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
@pytest.mark.parametrize("arguments", PRINTING_COMMANDS)
def test_full_standard_output_prints_one_line_error(arguments):
    with Path("/dev/full").open("w") as stream:
        process = run_with_streams(arguments, stream)
    assert process.returncode == 1
    assert process.stderr.endswith("Error: Cannot write to standard output: No space left on device.\n")
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize("arguments", PRINTING_COMMANDS)
def test_closed_pipe_prints_one_line_error(arguments, closed_pipe):
    process = run_with_streams(arguments, closed_pipe)
    assert process.returncode == 1
    assert process.stderr.splitlines()[-1].startswith("Error: Cannot write to standard output")
    assert "Traceback" not in process.stderr


def test_closed_standard_error_does_not_prevent_writing_results(closed_pipe):
    assert run_with_streams(FIT_ARGUMENTS, subprocess.DEVNULL, closed_pipe).returncode == 0
    assert Path("out/equation.json").is_file()


@pytest.mark.parametrize(
    "arguments",
    [
        FIT_ARGUMENTS,
        DISCOVER_ARGUMENTS,
        COMPARE_ARGUMENTS,
        UNCERTAINTY_ARGUMENTS,
        CALIBRATE_ARGUMENTS,
        ("design", "oxide-Tg>=800"),
    ],
)
def test_negative_seed_prints_one_line_error(arguments):
    (line,) = run_cli(*arguments, "--seed", "-1").stderr.splitlines()
    assert line.startswith("Error: Invalid --seed")
    assert not Path("out").exists()


def test_interrupt_during_a_search_aborts_compare(silicate_table, monkeypatch):
    def mock_progress(self, stage, *_):
        if stage == "Validating":
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Monitor, "progress", mock_progress)
    with pytest.raises(KeyboardInterrupt):
        symglass.compare(silicate_table, "Tg", models="native", effort=0.05, threads=1)
