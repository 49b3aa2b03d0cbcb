"""Time the features through the command line, the Python API and the app, at their usual size and at ten times it.

python benchmarks/interfaces.py [--rows similar solve] [--scales 1] [--interfaces api app]

A command is a whole process. The API and the app share this process, so only their first call pays for the imports.
The API's time includes writing the same files. The app's runs from the upload of the table to the result page.
"""

import argparse
import io
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir, closing
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from commands import WARM_UP, sample_sciglass
from processes import WORKING_TREE, compile_bytecode, measure_command

import symglass
from symglass.app.jobs import JobQueue
from symglass.app.server import create_application
from symglass.app.workspace import Workspace

DATA = "data.csv"
FORMULA = "avg(M)/avg(v)"
UNKNOWNS = "G:Rb2O,G:Cs2O"
SILICATES = "SiO2=60:80,Na2O=5:25,CaO=1:,Al2O3,MgO,K2O"
POLL_SECONDS = 0.02


class Feature(NamedTuple):
    row_count: int  # the usual size
    load_table: Callable[[int], pd.DataFrame]
    command: str | None
    call: Callable[[], object] | None
    form: dict[str, str] | None = None  # with `path`, the route that receives it
    setup: Callable[[], object] | None = None


def load_silicates(row_count):
    return sample_sciglass(SILICATES, "density", row_count)


def load_compositions(row_count):
    return sample_sciglass("SiO2=50:85,Na2O,CaO,Al2O3,MgO,K2O", "density", row_count).iloc[:, :-2]


def load_laboratory_series(row_count):
    return load_silicates(row_count).drop(columns="source")


def load_borates(row_count):
    """Repeat the rows if SciGlass has too few, each copy under publications of its own."""
    table = sample_sciglass("alkali-borate", "Tg")
    copies = [table.assign(source=table["source"].astype(str) + f"-{i}") for i in range(row_count // len(table) + 1)]
    return pd.concat(copies).sample(row_count, random_state=0)


def load_viscosity_curves(row_count):
    return symglass.load_sciglass(SILICATES, "viscosity").loc[:, :"source"].head(row_count)


def discover_and_write(target):
    symglass.write_results(symglass.discover(DATA, target), "api", force=True)


FEATURES = {
    "literature": Feature(
        12,
        load_laboratory_series,
        f"discover {DATA} --target density --out cli --force",
        lambda: discover_and_write("density"),
        {"path": "start/discover", "target": "density"},
    ),
    "manuscript": Feature(
        50,
        load_silicates,
        f"fit {FORMULA} {DATA} --target density --out cli --force",
        lambda: symglass.write_results(symglass.fit(FORMULA, DATA, "density"), "api", force=True),
        {"path": "start/fit", "formula": FORMULA, "target": "density"},
    ),
    "estimate": Feature(
        700,
        load_borates,
        f"estimate {DATA} --target Tg --unknown {UNKNOWNS} --out cli --force",
        lambda: symglass.write_estimates(symglass.estimate(DATA, "Tg", UNKNOWNS), "api", force=True),
        {"path": "start/estimate", "target": "Tg", "unknown": UNKNOWNS},
    ),
    "similar": Feature(
        12, load_compositions, f"similar {DATA} --target density", lambda: symglass.similar(DATA, "density")
    ),
    "suggest": Feature(
        12,
        load_laboratory_series,
        f"suggest result {DATA}",
        lambda: symglass.suggest("result", DATA),
        setup=lambda: symglass.write_results(symglass.discover(DATA, "density", effort=0.05, holdout=False), "result"),
    ),
    "viscosity": Feature(
        300,
        load_viscosity_curves,
        f"discover {DATA} --target viscosity --out cli --force",
        lambda: discover_and_write("viscosity"),
        {"path": "start/discover", "target": "viscosity"},
    ),
    "solve": Feature(
        200,
        load_compositions,
        f"predict silicate-viscosity {DATA} --solve T --at working --out cli.csv",
        lambda: symglass.predict("silicate-viscosity", DATA, solve="T", at="working").to_csv("api.csv"),
        {"path": "start/predict", "equation": "silicate-viscosity", "solve": "T", "at": "working"},
    ),
    "preview": Feature(
        500,
        lambda row_count: sample_sciglass("oxide", "density", row_count),
        None,
        None,
        {"path": "table/preview", "target": "density"},
    ),
}


def send_request(client, path, **fields):
    options = {"base_url": "http://127.0.0.1:8000", "headers": {"Accept": "application/json"}}
    response = client.post(path, data=fields, **options) if fields else client.get(path, **options)
    if response.status_code != 200 or "error" in (response.json or {}):
        raise SystemExit(f"{path} failed: {response.text}")
    return response.json


def submit_form(path, **fields):
    """Upload the table, submit the form, and load the page of the finished job. Flask's test client opens no socket."""
    (root := Path("workspace").resolve()).mkdir()
    with closing(JobQueue(Workspace(root))) as queue:
        client = create_application(queue, "token").test_client()
        upload = send_request(client, "/token/tables/upload", file=(io.BytesIO(Path(DATA).read_bytes()), DATA))
        if job_path := send_request(client, f"/token/{path}", data=upload["reference"], **fields).get("job"):
            while not (location := send_request(client, job_path).get("location")):
                time.sleep(POLL_SECONDS)
            send_request(client, location)


def time_call(function, **arguments):
    start_time = time.perf_counter()
    function(**arguments)
    return time.perf_counter() - start_time


TIMERS = {
    "cli": lambda feature: feature.command and measure_command(feature.command, Path.cwd()).seconds,
    "api": lambda feature: feature.call and time_call(feature.call),
    "app": lambda feature: feature.form and time_call(submit_form, **feature.form),
}


def time_feature(feature, scale, interfaces):
    """Return the row count, and the seconds in each of `interfaces`, or None if it lacks the feature."""
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        (table := feature.load_table(scale * feature.row_count)).to_csv(DATA, index=False)
        if feature.setup:
            feature.setup()
        return len(table), [TIMERS[name](feature) for name in interfaces]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--interfaces", nargs="+", choices=TIMERS, default=list(TIMERS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    compile_bytecode(WORKING_TREE)
    if {"literature", "manuscript", "suggest", "viscosity"} & set(arguments.rows):
        with tempfile.TemporaryDirectory() as directory:
            measure_command(WARM_UP, directory)
    print(f"{'':12}{'rows':>7}", *(f"{name:>9}" for name in arguments.interfaces))
    for name in arguments.rows:
        for scale in arguments.scales:
            row_count, times = time_feature(FEATURES[name], scale, arguments.interfaces)
            print(
                f"{name:12}{row_count:7}", *(f"{value:7.2f} s" if value else f"{'-':>9}" for value in times), flush=True
            )


if __name__ == "__main__":
    main()
