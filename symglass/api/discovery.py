"""The public functions `discover` and `fit`, and their loop over several targets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from symglass.core.context import RunContext, resolve_context
from symglass.core.errors import OptionError
from symglass.core.monitor import Monitor
from symglass.core.options import Basis, BoundsArgument, LiteratureMode, NameList, parse_names
from symglass.data.dataset import Dataset
from symglass.data.importers.sciglass import resolve_target
from symglass.data.importers.sources import DataSource, is_sciglass, open_table
from symglass.data.options import DataOptions
from symglass.data.preparation import check_dataset, open_table_for_target, prepare_dataset, read_curated_dataset
from symglass.discovery.formula_binding import add_formula_inputs, strip_left_side
from symglass.discovery.formula_fit import MIN_FIT_ROWS, fit_formula
from symglass.discovery.library import build_library
from symglass.discovery.options import FeatureSet, FitOptions, FormulaFit, LawName, SearchOptions, Selection, Task
from symglass.discovery.result import Result


def resolve_targets(data: DataSource, targets: NameList, sheet: str | None) -> dict[str, str]:
    """Map each distinct target to its name without a unit. `"a,b"` is two targets, unless a header has that text."""
    texts = [targets] if isinstance(targets, str) else list(targets)
    if not all(texts or [""]):
        raise OptionError("`target` must name at least one column.")
    if is_sciglass(data):
        return {name: name for text in texts for name in map(resolve_target, parse_names(text))}
    if len(texts) == 1 and "," not in texts[0]:
        return {texts[0]: texts[0]}
    table = open_table(data, sheet, [name for text in texts for name in (*parse_names(text), text)])
    names = [name for text in texts for name in ([text] if table.match_columns(text) else parse_names(text))]
    name_by_index = {table.find_column(name): name for name in names}
    return {name: table.headers[index].name for index, name in name_by_index.items()}


def _read_fit_inputs(formula: str, data: DataSource, target: str, options: DataOptions) -> tuple[str, Dataset]:
    """Return the right-hand side of `formula`, and a dataset with the columns that it names."""
    table, target = open_table_for_target(data, target, options)
    right_side = strip_left_side(formula, table, target)
    dataset = read_curated_dataset(table, target, add_formula_inputs(right_side, table, target, options))
    return right_side, check_dataset(dataset, MIN_FIT_ROWS)


def generate_results(
    data: DataSource, targets: Collection[str], data_options: DataOptions, task: Task, context: RunContext
) -> Iterator[Result]:
    """Yield one result per target. Searches share the `time` budget, and cancellation skips the remaining ones."""
    data_options = data_options.model_copy(update={"other_targets": tuple(targets)})
    # All datasets are read before the first run, so that an invalid one fails early.
    if isinstance(task, FormulaFit):
        for formula, dataset in [_read_fit_inputs(task.formula, data, target, data_options) for target in targets]:
            yield fit_formula(formula, dataset, build_library(dataset, data_options.tables), task.options, context)
        return
    # `fit` needs none of the search, whose imports take longer than a small fit.
    from symglass.discovery.pipeline import discover_equation
    from symglass.discovery.problems import MIN_SEARCH_ROWS

    for dataset in [prepare_dataset(data, target, data_options, MIN_SEARCH_ROWS) for target in targets]:
        scope = build_library(dataset, data_options.tables)
        yield discover_equation(dataset, scope, task.split_time(len(targets)), context)
        if context.is_cancelled:
            return


def _collect_results(
    data: DataSource, target: NameList, data_options: DataOptions, task: Task, context: RunContext
) -> Result | dict[str, Result]:
    names = resolve_targets(data, target, data_options.sheet)
    results = dict(zip(names, generate_results(data, names, data_options, task, context)))
    return results.popitem()[1] if isinstance(target, str) and len(names) == 1 else results


def discover(
    data: DataSource,
    target: NameList,
    *,
    group: str | None = None,
    inputs: NameList = (),
    categories: NameList = (),
    ignore: NameList = (),
    sigma: str | None = None,
    components: NameList = (),
    basis: Basis | None = None,
    normalize: bool = False,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
    tables: DataSource | None = None,
    log: bool = False,
    trim: float | None = None,
    min_glasses: int | None = None,
    min_spread: float | None = None,
    min_fluoride: float | None = None,
    select: Selection = "short",
    law: LawName = "auto",
    literature: LiteratureMode = "auto",
    literature_exclude: str | Sequence[str | int] = (),
    engine: str = "native",
    settings: str | Mapping[str, Any] = "",
    features: FeatureSet = "all",
    require: NameList = (),
    operators: NameList = (),
    formula: str = "",
    dimensionless: bool = False,
    increasing: NameList = (),
    decreasing: NameList = (),
    lowest: float | None = None,
    highest: float | None = None,
    max_nodes: int | None = None,
    max_coefficients: int | None = None,
    time: float | None = None,
    effort: float = 1.0,
    holdout: bool = True,
    seed: int = 0,
    threads: int | None = None,
    monitor: Monitor | None = None,
    context: RunContext | None = None,
) -> Result | dict[str, Result]:
    """Search for an equation that predicts `target`. For several targets, return a result for each by name.

    `data` is a DataFrame, a CSV, TSV or xlsx file, or a selection such as `"sciglass:alkali-borate"`. The keywords
    are the options of `symglass discover`. Ctrl-C or `context.cancel()` stops the search and keeps the best so far.
    """
    data_options, options = DataOptions.from_arguments(locals()), SearchOptions.from_arguments(locals())
    return _collect_results(data, target, data_options, options, resolve_context(context, monitor))


def fit(
    formula: str,
    data: DataSource,
    target: NameList,
    *,
    start: str | Mapping[str, float] = "",
    bounds: BoundsArgument = "",
    robust: bool = False,
    group: str | None = None,
    inputs: NameList = (),
    categories: NameList = (),
    ignore: NameList = (),
    sigma: str | None = None,
    components: NameList = (),
    basis: Basis | None = None,
    normalize: bool = False,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
    tables: DataSource | None = None,
    log: bool = False,
    trim: float | None = None,
    min_glasses: int | None = None,
    min_spread: float | None = None,
    min_fluoride: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    monitor: Monitor | None = None,
    context: RunContext | None = None,
) -> Result | dict[str, Result]:
    """Fit a formula such as `"a + b*x(Na2O)*avg(G)"` by least squares. For several targets, return a result for each.

    An undefined name is a constant to fit, or inside `avg` a table to fit. The keywords are the options of
    `symglass fit`, such as `start={"T0": 400}` and `bounds={"T0": (None, 500)}`.
    """
    data_options, task = DataOptions.from_arguments(locals()), FormulaFit(formula, FitOptions.from_arguments(locals()))
    return _collect_results(data, target, data_options, task, resolve_context(context, monitor))
