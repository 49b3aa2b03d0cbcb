"""The equation file: versioned, human-readable JSON with reference predictions that are verified on loading."""

import json
import re
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from symglass.core.errors import SymglassError, make_unknown_name_error
from symglass.core.files import FilePath, read_limited_bytes, write_atomically
from symglass.equation.catalogue import CATALOGUE_DIRECTORY, CLASSICAL_DIRECTORY, catalogue_entries, classical_entries
from symglass.equation.glasses import Glasses
from symglass.equation.migrations import FORMAT_VERSION, FileContent, migrate_content
from symglass.equation.model import Equation

FORMAT_NAME = "symglass equation"
MAX_BYTES = 20_000_000

_LINE_BREAK = re.compile(r"\n *")
_INNERMOST_CONTAINER = re.compile(r"[{\[]\n(?: *[^\n]*[^{}\[\],\n],?\n)+? *[}\]]")


def to_json(equation: Equation) -> str:
    header = {"format": FORMAT_NAME, "format_version": FORMAT_VERSION, "formula": equation.formula}
    # Every field is written, so that changing a default cannot change a saved equation.
    text = json.dumps(header | equation.model_dump(mode="json"), indent=1, ensure_ascii=False)
    return _INNERMOST_CONTAINER.sub(lambda match: _LINE_BREAK.sub(" ", match[0]), text) + "\n"


def save(equation: Equation, path: FilePath) -> Path:
    """Write `equation` to the file `path`."""
    return write_atomically(path, to_json(equation))


def load(path: FilePath) -> Equation:
    """Read the equation file, output directory or catalogue entry `path`, and verify its reference predictions."""
    path = _resolve_path(Path(path))
    try:
        equation = Equation.model_validate(_read_content(path))
    except ValidationError as validation_error:
        error = validation_error.errors()[0]
        location = ".".join(map(str, error["loc"]))
        raise SymglassError(f"{path} is corrupt: {location and location + ': '}{error['msg']}.") from validation_error
    if not _matches_reference_predictions(equation):
        raise SymglassError(f"{path} does not reproduce its stored predictions, so it was edited or is corrupt.")
    return equation


def resolve_equation(equation: Equation | FilePath) -> Equation:
    return equation if isinstance(equation, Equation) else load(equation)


def _resolve_path(path: Path) -> Path:
    if path.exists() or path.name != str(path) or path.suffix:
        return path / "equation.json" if path.is_dir() else path
    directories = dict.fromkeys(catalogue_entries(), CATALOGUE_DIRECTORY) | dict.fromkeys(
        classical_entries(), CLASSICAL_DIRECTORY
    )
    names = {name.lower(): name for name in directories}
    if path.name.lower() not in names:
        raise make_unknown_name_error("equation file or catalogue entry named", path.name, names.values())
    name = names[path.name.lower()]
    return directories[name] / f"{name}.json"


def _read_content(path: Path) -> FileContent:
    text = read_limited_bytes(path, MAX_BYTES)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SymglassError(f"{path} is not an equation file, or is truncated: {error}.") from error
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT_NAME:
        raise SymglassError(f"{path} is not a symglass equation file.")
    return migrate_content(content, path)


def _matches_reference_predictions(equation: Equation) -> bool:
    checks, expected_flags = equation.checks, {column.name: column.categorical for column in equation.inputs}
    text_flags = ({name: isinstance(value, str) for name, value in check.inputs.items()} for check in checks)
    if not checks or any(flags != expected_flags for flags in text_flags):
        return False
    expected = np.array([check.value for check in checks])
    actual = equation.predict(Glasses.from_records([(check.fractions, check.inputs) for check in checks])).predicted
    return bool(np.allclose(actual, expected, rtol=0, atol=1e-9 * np.abs(expected).max()))
