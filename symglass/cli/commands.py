"""The arguments of each command, except the Judd–Ofelt ones. Each function has the name of its command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

import symglass
from symglass.analysis.options import CalibrationOptions
from symglass.cli import handlers
from symglass.cli.console import finish_on_interrupt
from symglass.cli.parameters import Force, OutputDirectory, OutputTable, SeedFlag, make_option
from symglass.cli.registration import register_command
from symglass.comparison.options import ComparisonOptions
from symglass.core.errors import OptionError
from symglass.core.files import check_overwrite_allowed
from symglass.core.options import parse_assignments, parse_key_values, parse_names
from symglass.core.worker import open_worker
from symglass.data.options import DataOptions
from symglass.discovery.options import FitOptions, FormulaFit, SearchOptions
from symglass.estimation.options import EstimationOptions
from symglass.report.figure_calls import preload_figures

Data = Annotated[str, Argument(metavar="DATA", help="A CSV, TSV or xlsx file, or sciglass:FAMILY.")]
EquationFile = Annotated[
    str, Argument(metavar="EQUATION", help="An equation.json, its directory, or a catalogue name.")
]
Targets = Annotated[list[str], make_option("The column to predict. Several get a subdirectory each.", "NAME")]
GlassOrData = Annotated[str, Argument(metavar="DATA", help="A data file, or a glass such as 70SiO2-30Na2O.")]
Limits = Annotated[list[str] | None, make_option("A component's range in mol%. Repeatable.", "SiO2=50:75")]
BatchMass = Annotated[float, typer.Option(help="The mass of glass that the batch weights give.", metavar="GRAMS")]
_TRAINING_FIELDS = DataOptions.model_fields.keys() - {"basis", "normalize", "sheet"}


@register_command()
def discover(
    data: Data,
    target: Targets,
    out: OutputDirectory,
    force: Force = False,
    *,
    data_options: DataOptions,
    options: SearchOptions,
) -> None:
    """Search for an equation. Ctrl-C keeps the best so far."""
    with open_worker(preload_figures, options.threads) as worker:
        handlers.discovery.run_discovery(data, target, out, force, data_options, options, worker)


@register_command(allow_leading_minus=True)
def fit(
    formula: Annotated[str, Argument(metavar="FORMULA", help="Such as 'a + b*x(Na2O)*avg(G)'.")],
    data: Data,
    target: Targets,
    out: OutputDirectory,
    force: Force = False,
    *,
    data_options: DataOptions,
    options: FitOptions,
) -> None:
    """Fit a formula of your own. An undefined name is a constant, or inside avg() a table."""
    with open_worker(preload_figures, options.threads) as worker:
        handlers.discovery.run_discovery(data, target, out, force, data_options, FormulaFit(formula, options), worker)


@register_command(*_TRAINING_FIELDS)
def predict(
    equation: EquationFile,
    data: GlassOrData,
    given: Annotated[list[str] | None, make_option("An input's value for all rows. Repeatable.", "T=1400K")] = None,
    solve: Annotated[str | None, make_option("An input to solve for, such as T.", "NAME")] = None,
    at: Annotated[
        str | None, make_option("The target's value for --solve, or a point such as working.", "VALUE")
    ] = None,
    out: OutputTable = None,
    force: Force = False,
    *,
    data_options: DataOptions,
) -> None:
    """Predict each row, with a 90% interval and a domain check. Without --out, print CSV."""
    handlers.prediction.run_predict(
        equation, data, out, force, data_options, given=",".join(given or []), solve=solve, at=at
    )


@register_command("holdout", "literature", "literature_exclude")
def compare(
    data: Data,
    target: Annotated[str, make_option("The column to predict.", "NAME")],
    out: OutputDirectory,
    options: ComparisonOptions,
    data_options: DataOptions,
    search_options: SearchOptions,
    ternary: Annotated[str, make_option("The components to map.", "A,B,C")] = "",
    force: Force = False,
) -> None:
    """Compare equations with machine-learning models, on identical splits."""
    from symglass.core.jobs import preload_module  # joblib would slow the start of every other command

    preload_module("symglass.cli.handlers.comparison", search_options.threads)
    handlers.comparison.run_compare(data, target, out, force, ternary, data_options, search_options, options)


@register_command("inputs", "categories", "tables", "log")
def calibrate(
    equation: EquationFile,
    data: Data,
    out: Annotated[Path, make_option("The calibrated equation. Its profile plot is written next to it.", "FILE.json")],
    options: CalibrationOptions,
    data_options: DataOptions,
    target: Annotated[str | None, make_option("By default, the equation's target.", "NAME")] = None,
    force: Force = False,
) -> None:
    """Estimate missing constants or table entries from new glasses, with all other values fixed."""
    handlers.calibration.run_calibrate(equation, data, target, out, force, data_options, options)


@register_command("inputs", "categories", "sigma", "log", "trim", "min_glasses", "min_spread", "min_fluoride")
def estimate(
    data: Annotated[list[str], Argument(metavar="DATA...", help="CSV, TSV or xlsx files, or sciglass:FAMILY.")],
    target: Annotated[list[str], make_option("The measured properties. Their evidence is pooled.", "NAME[,NAME]")],
    unknown: Annotated[list[str], make_option("The entries of one table to estimate.", "G:Rb2O,G:Cs2O")],
    out: OutputDirectory,
    force: Force = False,
    *,
    data_options: DataOptions,
    seed: SeedFlag = 0,
) -> None:
    """Estimate descriptor values, such as dissociation energies, over many forms and series, with controls."""
    options = EstimationOptions(unknown=parse_names(",".join(unknown)), seed=seed)
    handlers.estimation.run_estimate(data, target, out, force, data_options, options)


@register_command(*_TRAINING_FIELDS)
def uncertainty(
    equation: EquationFile,
    data: Data,
    out: OutputDirectory,
    set: Annotated[str, make_option("Your own values and uncertainties.", "G:Na2O=32.2+-1.5")] = "",
    draws: Annotated[int, typer.Option(help="The number of Monte Carlo draws.", metavar="N")] = 10_000,
    force: Force = False,
    *,
    data_options: DataOptions,
    seed: SeedFlag = 0,
) -> None:
    """Propagate the uncertainty of known and calibrated values, by Monte Carlo and by Gauss's formula."""
    with open_worker(preload_figures, None) as worker:
        handlers.prediction.run_uncertainty(equation, data, out, force, data_options, set, draws, seed, worker)


@register_command()
def tables(
    name: Annotated[str | None, Argument(help="A descriptor or feature. By default, list all.")] = None,
    out: OutputTable = None,
    force: Force = False,
) -> None:
    """Show the descriptors with their sources, and the structural features. --out writes a file for --tables."""
    handlers.resources.run_tables(name, out, force)


@register_command()
def export(
    equation: EquationFile,
    to: Annotated[str | None, make_option("python, matlab, javascript, latex, mathml or excel.", "FORMAT")] = None,
    out: Annotated[Path | None, make_option("By default, the export is printed.", "FILE")] = None,
    force: Force = False,
) -> None:
    """Write an equation as a program or for a paper."""
    with finish_on_interrupt():
        content = symglass.export(equation, to, out, force)
        if not out and isinstance(content, bytes):
            raise OptionError("A workbook cannot be printed. Name a file with `out`.")
        print(f"Wrote {out}" if out else content.rstrip())


@register_command()
def equations(name: Annotated[str | None, Argument(help="An equation to show in full.")] = None) -> None:
    """List the equations in the catalogue."""
    handlers.resources.run_equations(name)


@register_command()
def design(
    targets: Annotated[list[str] | None, Argument(metavar="EQUATION>=VALUE...", help="Or <= or =, in quotes.")] = None,
    limit: Limits = None,
    minimize: Annotated[str | None, make_option("An equation to minimize, subject to the targets.", "EQUATION")] = None,
    maximize: Annotated[str | None, make_option("An equation to maximize, subject to the targets.", "EQUATION")] = None,
    components: Annotated[str, make_option("The only components to use.", "A,B")] = "",
    given: Annotated[str, make_option("The equations' other inputs.", "ion=Er")] = "",
    count: Annotated[int, typer.Option(help="The number of candidates.", metavar="N")] = 5,
    reach: Annotated[float, typer.Option(help="The maximum distance from a measured glass.", metavar="MOL%")] = 15,
    batch_mass: BatchMass = 100,
    out: OutputTable = None,
    force: Force = False,
    seed: SeedFlag = 0,
) -> None:
    """Find compositions that meet targets. It does not predict whether a melt forms a glass."""
    check_overwrite_allowed(out, force)
    candidates = symglass.design(
        *targets or [],
        limits=parse_assignments(",".join(limit or []), ":", 2, "SiO2=50:75"),
        minimize=minimize,
        maximize=maximize,
        components=components,
        given=parse_key_values(given),
        count=count,
        reach=reach,
        batch_mass=batch_mass,
        seed=seed,
    )
    handlers.literature.print_candidates(candidates, out, force)


@register_command(*_TRAINING_FIELDS)
def suggest(
    result: Annotated[str, Argument(metavar="RESULT", help="An output directory, or an equation.json.")],
    data: Annotated[str, Argument(metavar="DATA", help="The glasses measured so far.")],
    count: Annotated[int, typer.Option(help="The number of glasses.", metavar="N")] = 5,
    limit: Limits = None,
    candidates: Annotated[str | None, make_option("Choose among the rows of this file.", "FILE")] = None,
    batch_mass: BatchMass = 100,
    out: OutputTable = None,
    force: Force = False,
    *,
    data_options: DataOptions,
    seed: SeedFlag = 0,
) -> None:
    """Propose the glasses to melt next: those that most reduce the uncertainty of an equation and of its form."""
    check_overwrite_allowed(out, force)
    limits = parse_assignments(",".join(limit or []), ":", 2, "SiO2=50:75")
    arguments = {"count": count, "limits": limits, "candidates": candidates, "batch_mass": batch_mass, "seed": seed}
    handlers.literature.run_suggest(result, data, out, force, data_options, arguments)


@register_command(*_TRAINING_FIELDS)
def similar(
    data: GlassOrData,
    target: Annotated[str, make_option("Only glasses with these properties. By default, any.", "A,B")] = "",
    count: Annotated[int, typer.Option(help="The number of glasses.", metavar="N")] = 10,
    out: OutputTable = None,
    force: Force = False,
    *,
    data_options: DataOptions,
) -> None:
    """List the nearest glasses of SciGlass, with their values and references."""
    handlers.literature.run_similar(data, target, count, out, force, data_options)


@register_command()
def select(
    selection: Annotated[str, Argument(help="Such as borate, silicate,Na2O=10:20 or SiO2=60:80,Na2O,CaO.")],
    out: OutputTable = None,
    target: Annotated[str, make_option("Properties, such as Tg,density. By default, all.", "A,B")] = "",
    force: Force = False,
) -> None:
    """Count glasses of the bundled SciGlass database, or write them to a file."""
    handlers.resources.run_select(selection, target, out, force)


@register_command()
def app(
    port: Annotated[int, make_option("By default, any free port.", "N")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the app in the default browser.")] = True,
    workspace: Annotated[Path | None, make_option("For tables and results; ~/symglass-workspace.", "DIR")] = None,
) -> None:
    """Open a local page on which to load a table, discover an equation and download it."""
    symglass.serve_app(port=port, browser=browser, workspace=workspace)
