"""Predictions for a table of glasses."""

import os
import re

import numpy as np
import pandas as pd

from symglass.analysis.attributions import swap_components
from symglass.analysis.prediction_inputs import GivenInputs, InputSettings, apply_solutions, set_input
from symglass.analysis.prediction_reasons import describe_reasons, explain_predictions
from symglass.chemistry.formulas import normalize_text
from symglass.core.arrays import BoolArray, IntArray
from symglass.core.errors import OptionError
from symglass.core.files import FilePath
from symglass.core.monitor import Monitor, WarningMonitor
from symglass.core.options import Basis, check_choice, parse_key_values
from symglass.core.text import format_count
from symglass.data.component_names import resolve_component
from symglass.data.composition import parse_composition_cell
from symglass.data.importers.sources import DataSource, is_sciglass, open_table
from symglass.data.numbers import CELL_TEXT_DTYPE
from symglass.data.raw_table import RawTable
from symglass.data.reading import PREDICTION_COLUMNS, read_glasses
from symglass.equation.file import resolve_equation
from symglass.equation.glasses import Glasses
from symglass.equation.inverse import solve_input
from symglass.equation.model import Equation, Prediction

BATCH_ROW_COUNT = 65_536  # bounds the memory of a formula's intermediate arrays
_CANONICAL_NUMBER_PATTERN = re.compile(r"|-?(?:0|[1-9][0-9]{0,14})(?:\.0|\.[0-9]{0,12}[1-9])?")


def predict(
    equation: Equation | FilePath,
    data: DataSource,
    *,
    given: GivenInputs = "",
    solve: str | None = None,
    at: float | str | None = None,
    basis: Basis | None = None,
    normalize: bool = False,
    sheet: str | None = None,
    monitor: Monitor | None = None,
) -> pd.DataFrame:
    """Return the rows of `data` with `predicted`, `lower`, `upper`, `in_domain`, `unit` and `reason`.

    `data` is a DataFrame, a file, a mapping such as `{"B2O3": 70, "Na2O": 30}`, or a string such as
    `"70B2O3-30Na2O"`. `lower` and `upper` bound a 90% interval. A row that is invalid, or for which `equation` has no
    value, gets NaN. `reason` and a warning state why, or which conditions of the domain a row violates.
    Raise an error if every row is invalid.

    `given` sets inputs for all rows, as in `"T=1400K"`. With `solve`, the columns are those of that input, where the
    target equals `at`: a value in the target's unit, or a point of a viscosity curve such as `"working"`.
    """
    equation = resolve_equation(equation)
    settings = InputSettings.from_arguments(equation, given, solve, at)
    return predict_table(equation, data, basis, normalize, sheet, monitor, settings)[0]


def predict_table(
    equation: Equation,
    data: DataSource,
    basis: Basis | None,
    normalize: bool,
    sheet: str | None,
    monitor: Monitor | None,
    settings: InputSettings | None = None,
) -> tuple[pd.DataFrame, Glasses]:
    monitor, table = monitor or WarningMonitor(), open_table(parse_inline_glass(data), sheet)
    settings = settings or InputSettings()
    for column, value in settings.given.items():
        table = set_input(table, column, value)
    unknown, input_table = settings.unknown, settings.add_placeholder(table, equation)
    glasses, notes, input_indices, problems = read_glasses(input_table, equation, basis, normalize)
    prediction = _predict_in_batches(equation, glasses, settings)
    if unknown:
        glasses, problems = apply_solutions(equation, glasses, unknown, prediction, problems)
    # A formula that reads only a category has a value even for an invalid row.
    for problem in problems:
        for values in prediction:
            values[problem.mask] = False if values is prediction.in_domain else np.nan
    reasons, warnings = explain_predictions(equation, glasses, prediction, problems, table.row_numbers)
    if extrapolation_count := int((~prediction.in_domain & ~np.isnan(prediction.predicted)).sum()):
        notes.append(f"Outside the equation's domain: {format_count(extrapolation_count, 'row')}.")
    for note in notes:
        monitor.note(note)
    for warning in warnings:
        monitor.warn(warning)
    frame = _infer_column_types(table, input_indices) if isinstance(data, str | os.PathLike) else table.cells
    del table, input_table  # frees the text of the cells before the new columns are allocated
    frame = frame.rename(columns={name: f"{name} (input)" for name in PREDICTION_COLUMNS})
    columns = dict(zip(PREDICTION_COLUMNS, (*prediction, (unknown or equation.target).given_unit, reasons)))
    return pd.concat([frame, pd.DataFrame(columns, index=frame.index, copy=False)], axis=1), glasses


def _predict_in_batches(equation: Equation, glasses: Glasses, settings: InputSettings) -> Prediction:
    unknown, prediction = settings.unknown, Prediction(*np.empty((3, len(glasses))), np.empty(len(glasses), bool))
    for start in range(0, len(glasses), BATCH_ROW_COUNT):
        batch = glasses.take_rows(rows := slice(start, start + BATCH_ROW_COUNT))
        result = solve_input(equation, batch, unknown, settings.level) if unknown else equation.predict(batch)
        for values, batch_values in zip(prediction, result):
            values[rows] = batch_values
    return prediction


def parse_inline_glass(data: DataSource) -> DataSource:
    """Convert a string such as 70SiO2-30Na2O or SiO2=70,Na2O=30 to one row. Return any other `data` unchanged."""
    if not isinstance(data, str) or os.path.exists(data) or is_sciglass(data):  # noqa: PTH110  It never raises.
        return data
    if "=" in data:
        return {name: [amount] for name, amount in parse_key_values(data).items()}
    return {"glass": [data]} if parse_composition_cell(data) else data


def _infer_column_types(table: RawTable, input_indices: set[int]) -> pd.DataFrame:
    """Return `table` with its numeric columns converted. Cells such as <0.01 and labels such as 007 remain text."""
    columns = []
    for index, (_, cells) in enumerate(table.cells.items()):
        if cells.dtype in (object, CELL_TEXT_DTYPE) and (index in input_indices or _is_lossless(cells, table)):
            numbers = table.parse_numbers(index)
            if not numbers.text_mask.any():
                cells = pd.Series(numbers.values, copy=False)
            elif index in input_indices:
                cells = cells.astype(object).where(numbers.text_mask, numbers.values)
        columns.append((cells.astype("str") if cells.dtype == CELL_TEXT_DTYPE else cells).reset_index(drop=True))
    return pd.concat(columns, axis=1).set_axis([header.text for header in table.headers], axis=1)


def _is_lossless(cells: pd.Series, table: RawTable) -> bool:
    """Return whether converting `cells` to numbers and back preserves their text, except for a decimal comma."""
    texts = (cell.strip() for cell in cells.unique().tolist() if isinstance(cell, str))
    has_decimal_commas = "," in table.decimal_marks
    return all(_CANONICAL_NUMBER_PATTERN.fullmatch(text) or (has_decimal_commas and "," in text) for text in texts)


def swap_effect(
    equation: Equation | FilePath,
    data: DataSource,
    add: str,
    remove: str,
    amount: float = 1.0,
    *,
    basis: Basis | None = None,
    normalize: bool = False,
    sheet: str | None = None,
    monitor: Monitor | None = None,
) -> pd.Series:
    """Return the exact change in each glass's prediction when `amount` mol% of `add` replaces `remove`.

    The change is in the target's own unit. `amount` is in mol% even if `data` is in wt%, and a negative `amount`
    reverses the swap. A glass with too little of the replaced component gets NaN, and a warning.
    """
    equation, monitor = resolve_equation(equation), monitor or WarningMonitor()
    add, remove = (resolve_component(normalize_text(text)) or text for text in (add, remove))
    for name in (add, remove):
        check_choice("component of this equation named", name, equation.components)
    if not abs(amount) <= 100:
        raise OptionError(f"`amount` must be from -100 to 100 mol%, not {amount}.")
    table = open_table(parse_inline_glass(data), sheet)
    frame, glasses = predict_table(equation, table, basis, normalize, None, monitor)
    new_glasses = swap_components(glasses, add, remove, amount / 100)
    new_prediction = equation.predict(new_glasses)
    shortage_reason = f"there is under {abs(amount):g} mol% of {add if amount < 0 else remove} to replace"
    shortage_mask, blank_mask = np.isnan(new_glasses.fractions[:, 0]), np.isnan(new_prediction.predicted)
    masks = {
        shortage_reason: shortage_mask,
        "the formula is undefined after the swap": blank_mask & ~shortage_mask,
        "the glass is outside the equation's domain after the swap": ~new_prediction.in_domain & ~blank_mask,
    }
    _warn_about_rows(monitor, masks, frame["predicted"].notna().to_numpy(), table.row_numbers)
    return (new_prediction.predicted - frame["predicted"]).rename(f"{add} for {remove}")


def _warn_about_rows(monitor: Monitor, masks: dict[str, BoolArray], row_mask: BoolArray, row_numbers: IntArray) -> None:
    for warning in describe_reasons("In", {reason: mask & row_mask for reason, mask in masks.items()}, row_numbers):
        monitor.warn(warning)
