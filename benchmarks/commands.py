"""Time whole commands and measure their peak memory, optionally beside another checkout.

python benchmarks/commands.py --baseline CHECKOUT_OF_0.1.0
python benchmarks/commands.py --rows predict uncertainty --repeats 3
python benchmarks/commands.py --rows compare-50000
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from processes import WORKING_TREE, compile_bytecode, measure_command

import symglass

MAIN_JOB = "discover sciglass:alkali-borate --target Tg"
FIT = "fit avg(M)/avg(v) {data} --target density"
# Loads the kernels of the search and of the final fit, or compiles them.
WARM_UP = "discover sciglass:alkali-borate --target Tg --effort 0.01 --out warm-up --force"


class Case(NamedTuple):
    command: str  # without --out
    table: str = ""  # the key in `TABLES` of the file that replaces {data}
    setup: tuple[str, ...] = ()  # untimed commands that write the equation
    is_first_run: bool = False
    is_default: bool = True


def sample_sciglass(selection, target, row_count=None):
    """Return the components that occur in the sample, then the target and the publication."""
    table = symglass.load_sciglass(selection, target)
    table = table.sample(row_count, random_state=0) if row_count else table
    table = table.loc[:, :"source"]
    return table.loc[:, (table != 0).any()]


def draw_compositions(row_count):
    amounts = 100 * np.random.default_rng(0).dirichlet(np.ones(6), row_count)
    return pd.DataFrame(amounts.round(3), columns="SiO2 B2O3 Al2O3 Na2O CaO K2O".split())


TABLES = {
    "50": lambda: sample_sciglass("SiO2=1:,Na2O=1:,CaO=1:,Al2O3=1:", "density", 50),
    "300": lambda: sample_sciglass("SiO2=1:,Na2O,CaO,Al2O3,MgO,K2O", "density", 300),
    "50000": lambda: sample_sciglass("oxide", "density", 50_000),
    "million": lambda: draw_compositions(10**6),
}
FIT_SETUP = f"{FIT} --out fitted --force"
CALIBRATION_SETUP = "calibrate fitted {data} --unknown v:Na2O --out calibrated.json --force"
CASES = {
    "main-first-run": Case(MAIN_JOB, is_first_run=True),
    "main": Case(MAIN_JOB),
    "fit-50": Case(FIT, "50"),
    "discover-50": Case("discover {data} --target density", "50"),
    "discover-family": Case("discover sciglass:oxyfluoride --target Tg --time 1"),
    "discover-physical": Case("discover sciglass:B2O3=1:,Li2O,Na2O,K2O --target Tg --features physical"),
    "predict-50000-fitted": Case("predict fitted {data}", "50000", (FIT_SETUP,)),
    "predict-50000-catalogue": Case("predict oxide-Tg {data}", "50000"),
    "predict-million": Case("predict oxide-Tg {data}", "million"),
    "uncertainty-50000": Case("uncertainty calibrated.json {data}", "50000", (FIT_SETUP, CALIBRATION_SETUP)),
    "compare-300": Case("compare {data} --target density", "300"),
    "compare-50000": Case("compare {data} --target density", "50000", is_default=False),
}


def select_cases(filters):
    """Return the default cases whose names contain one of `filters`. Any other case needs its full name."""
    return {
        name: case
        for name, case in CASES.items()
        if name in filters or (case.is_default and any(text in name for text in filters or [""]))
    }


def measure_case(case, data_path, directory, checkout):
    with tempfile.TemporaryDirectory(dir=directory) as run_directory:
        environment = {"NUMBA_CACHE_DIR": f"{run_directory}/cache"} if case.is_first_run else {}
        output_path = Path(run_directory).relative_to(directory) / ("out.csv" if "predict" in case.command else "out")
        command_line = f"{case.command.format(data=data_path)} --out {output_path}"
        return measure_command(command_line, directory, checkout, **environment)


def run_cases(cases, checkouts, repeat_count, root):
    """Yield each case's name, and its median measurement in each of `checkouts`. The checkouts alternate."""
    directories, finished_setups = [Path(tempfile.mkdtemp(dir=root)) for _ in checkouts], set()
    for name, case in cases.items():
        data_path = f"../{case.table}.csv"
        if case.table and not (root / f"{case.table}.csv").exists():
            TABLES[case.table]().to_csv(root / f"{case.table}.csv", index=False)
        needs_kernels = not (case.is_first_run or case.command.startswith(("predict", "uncertainty")))
        for command in (*[WARM_UP] * needs_kernels, *case.setup):
            if (command_line := command.format(data=data_path)) not in finished_setups:
                finished_setups.add(command_line)
                for directory, checkout in zip(directories, checkouts):
                    measure_command(command_line, directory, checkout)
        runs = [
            [measure_case(case, data_path, *pair) for pair in zip(directories, checkouts)] for _ in range(repeat_count)
        ]
        yield name, np.median(runs, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--baseline", type=Path, metavar="DIRECTORY", help="Another checkout, to time in the same run.")
    parser.add_argument("--rows", nargs="+", default=[], metavar="NAME", help=f"Parts of: {', '.join(CASES)}.")
    parser.add_argument("--repeats", type=int, default=1, help="Report the median of this many runs.")
    arguments = parser.parse_args()
    if not (cases := select_cases(arguments.rows)):
        parser.error(f"--rows matches none of {', '.join(CASES)}.")
    if arguments.baseline and not (arguments.baseline / "symglass").is_dir():
        parser.error(f"--baseline {arguments.baseline} is not a checkout of symglass.")
    checkouts = [WORKING_TREE, *([arguments.baseline.resolve()] if arguments.baseline else [])]
    for checkout in checkouts:
        compile_bytecode(checkout)
    print(f"{'':24}{'working tree':>20}" + f"{'baseline':>20}{'factor':>8}" * (len(checkouts) > 1))
    with tempfile.TemporaryDirectory() as root:
        for name, measurements in run_cases(cases, checkouts, arguments.repeats, Path(root)):
            cells = "".join(f"{seconds:10.2f} s{megabytes:5.0f} MB" for seconds, megabytes in measurements)
            factors = "".join(f"{seconds / measurements[0, 0]:8.1f}" for seconds in measurements[1:, 0])
            print(f"{name:24}{cells}{factors}", flush=True)


if __name__ == "__main__":
    main()
