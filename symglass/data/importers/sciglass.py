"""The importer of the bundled SciGlass database, and queries on its compositions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from symglass.chemistry.formulas import ALKALI_OXIDES, get_elements, is_fluoride, is_oxide, normalize_text
from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.core.errors import SymglassError, make_unknown_name_error
from symglass.data.dataset import Provenance
from symglass.data.importers.sciglass_curves import unpivot_curve
from symglass.data.properties import CURVES, PROPERTIES, SYNONYMS
from symglass.data.raw_table import Grid
from symglass.equation.glasses import Glasses
from symglass.equation.record import Record

if TYPE_CHECKING:
    from scipy import sparse

PREFIX = "sciglass:"
CREDIT = "Contains information from SciGlass (© 2019 EPAM Systems), under the Open Database License."
CREDIT_ATTRIBUTE = "credit"
FORMERS = ("SiO2", "B2O3", "P2O5", "GeO2", "TeO2")
MAIN_FILE, CURVE_FILE = "sciglass.parquet", "sciglass_curves.parquet"
PUBLICATION_COLUMNS = ("source", "author", "year")


@dataclass(frozen=True)
class CompositionMatrix:
    """A sparse glass-by-component matrix in coordinate format."""

    names: list[str]
    glass_indices: IntArray
    component_indices: IntArray
    amounts: FloatArray  # mol%

    def sum_matching(self, predicate: Callable[[str], bool]) -> FloatArray:
        entry_mask = np.array([predicate(name) for name in self.names])[self.component_indices]
        return np.bincount(self.glass_indices, self.amounts * entry_mask).astype(float)

    def sum_amounts(self, *names: str) -> FloatArray:
        return self.sum_matching(lambda name: name in names)

    def has_only(self, predicate: Callable[[str], bool]) -> BoolArray:
        return self.sum_matching(lambda name: not predicate(name)) == 0

    def has_formers(self, *formers: str) -> BoolArray:
        """Return the mask of oxide glasses in which `formers` total at least 10 mol% and 90% of all `FORMERS`."""
        totals = self.sum_amounts(*formers)
        return self.has_only(is_oxide) & (totals >= 10) & (totals >= 0.9 * self.sum_amounts(*FORMERS))

    def to_dense(self, glass_mask: BoolArray, output_indices: IntArray, component_count: int) -> FloatArray:
        """Return a component-by-glass array for `glass_mask`, with component `i` in row `output_indices[i]`."""
        entry_mask = glass_mask[self.glass_indices]
        columns = (np.cumsum(glass_mask) - 1)[self.glass_indices[entry_mask]]
        amounts = np.zeros((component_count, glass_mask.sum()))
        amounts[output_indices[self.component_indices[entry_mask]], columns] = self.amounts[entry_mask]
        return amounts

    @cached_property
    def fractions(self) -> sparse.csc_array:
        """The mole fractions as [glass, component]. Each row sums to 1."""
        from scipy import sparse  # `predict` imports this module, and must start quickly

        totals = np.bincount(self.glass_indices, self.amounts)[self.glass_indices]
        return sparse.csc_array((self.amounts / totals, (self.glass_indices, self.component_indices)))

    def get_fractions(self, components: Sequence[str], glass_indices: IntArray) -> FloatArray:
        """Return the mole fractions as [glass, component], with zeros for a component that SciGlass lacks."""
        fractions = np.zeros((len(glass_indices), len(components)), order="F")
        for column, name in enumerate(components):
            if name in self.names:
                fractions[:, column] = self.fractions[:, [self.names.index(name)]].toarray()[glass_indices, 0]
        return fractions

    def take_glasses(self, glass_indices: IntArray, first_components: Sequence[str] = ()) -> Glasses:
        """Return the glasses at `glass_indices`, with `first_components` followed by their other components."""
        rows = self.fractions[glass_indices].toarray()
        amounts = {name: column for name, column in zip(self.names, rows.T) if column.any()}
        amounts = dict.fromkeys(first_components, np.zeros(len(rows))) | amounts
        return Glasses(tuple(amounts), np.array(list(amounts.values())).reshape(len(amounts), len(rows)).T)


GLASS_FAMILIES: dict[str, Callable[[CompositionMatrix], BoolArray]] = {
    "alkali-borate": lambda matrix: (
        matrix.has_only(lambda name: name in ("B2O3", *ALKALI_OXIDES)) & (matrix.sum_amounts("B2O3") > 0)
    ),
    "borate": lambda matrix: matrix.has_formers("B2O3"),
    "silicate": lambda matrix: matrix.has_formers("SiO2"),
    "borosilicate": lambda matrix: (
        matrix.has_formers("SiO2", "B2O3") & (matrix.sum_amounts("SiO2") >= 5) & (matrix.sum_amounts("B2O3") >= 5)
    ),
    "aluminosilicate": lambda matrix: matrix.has_formers("SiO2") & (matrix.sum_amounts("Al2O3") >= 5),
    "phosphate": lambda matrix: matrix.has_formers("P2O5"),
    "tellurite": lambda matrix: matrix.has_formers("TeO2"),
    "germanate": lambda matrix: matrix.has_formers("GeO2"),
    "oxide": lambda matrix: matrix.has_only(is_oxide),
    "oxyfluoride": lambda matrix: (
        matrix.has_only(lambda name: is_oxide(name) or is_fluoride(name)) & (matrix.sum_matching(is_fluoride) > 0)
    ),
    "chalcogenide": lambda matrix: (
        matrix.has_only(lambda name: "O" not in get_elements(name))
        & (matrix.sum_matching(lambda name: bool(get_elements(name) & {"S", "Se", "Te"})) > 0)
    ),
    "all": lambda matrix: matrix.has_only(lambda name: True),
}


def _read_columns(columns: list[str], file_name: str = MAIN_FILE) -> pa.Table:
    with (files("symglass.data") / file_name).open("rb") as stream:
        return pq.ParquetFile(stream).read(columns)


@cache
def load_compositions(file_name: str = MAIN_FILE) -> CompositionMatrix:
    table = _read_columns(["components", "mol_percent"], file_name).combine_chunks()
    component_lists = table["components"].chunk(0)
    components = component_lists.flatten()
    return CompositionMatrix(
        components.dictionary.to_pylist(),
        component_lists.value_parent_indices().to_numpy().astype(np.int64),
        components.indices.to_numpy().astype(np.int64),
        table["mol_percent"].chunk(0).flatten().to_numpy(),
    )


@cache
def load_measurements(properties: tuple[str, ...]) -> pd.DataFrame:
    """Return one row per glass of `load_compositions`. The frame is cached, so callers must not modify it."""
    return _read_columns([*properties, *PUBLICATION_COLUMNS]).to_pandas()


def resolve_property(name: str) -> str:
    """Return the property that `name` denotes in any letter case, with or without its unit."""
    spellings = {key.lower(): key for key in PROPERTIES} | SYNONYMS
    spellings |= {format_property_header(key).lower(): key for key in PROPERTIES}
    if name.strip().lower() not in spellings:
        raise make_unknown_name_error("SciGlass property", name, PROPERTIES)
    return spellings[name.strip().lower()]


def find_curve(name: str) -> str | None:
    """Return the key of `CURVES` that `name` denotes, with or without its unit."""
    return next((key for key, curve in CURVES.items() if name.strip().lower() in (key, curve.header.lower())), None)


def resolve_target(name: str) -> str:
    return find_curve(name) or resolve_property(name)


def format_property_header(name: str) -> str:
    return f"{name} ({PROPERTIES[name].unit})" if PROPERTIES[name].unit else name


def _match_selection(selection: str, matrix: CompositionMatrix) -> BoolArray:
    terms = [normalize_text(term) for term in selection.split(",")]
    family = GLASS_FAMILIES.get(terms[0].lower().replace("_", "-").replace(" ", "-"))
    names_by_lowercase = {name.lower(): name for name in reversed(matrix.names)}
    glass_mask, components = (family or GLASS_FAMILIES["all"])(matrix), []
    for term in terms[bool(family) :]:
        name, _, limits = (part.strip() for part in term.partition("="))
        if name.lower() not in names_by_lowercase:
            raise make_unknown_name_error("SciGlass family or component", name, [*GLASS_FAMILIES, *matrix.names])
        components.append(name if name in matrix.names else names_by_lowercase[name.lower()])
        if not (match := re.fullmatch(r"(\d+\.?\d*)?:(\d+\.?\d*)?", limits or ":")):
            raise SymglassError(f"Write the range in '{term}' in mol%, as in {name}=10:30.")
        amounts = matrix.sum_amounts(components[-1])
        glass_mask &= (amounts >= float(match[1] or 0)) & (amounts <= float(match[2] or np.inf))
        if family and not limits:
            glass_mask &= amounts > 0
    return glass_mask if family else glass_mask & matrix.has_only(lambda name: name in components)


def load_sciglass(selection: str, properties: str | Sequence[str] = ()) -> pd.DataFrame:
    """Return glasses from SciGlass in mol%, with their properties, publication (`source`), first author and year.

    `selection` is a family (`"borate"`), a family with limits in mol% (`"silicate,Na2O=10:20"`), or the
    only components allowed (`"SiO2=60:80,Na2O,CaO"`). A glass is included if it has any of `properties`,
    which default to all properties. `attrs["credit"]` has the attribution, which passes to fitted equations.
    A property that depends on temperature, such as `"viscosity"`, has one row per glass and temperature.
    """
    properties = [properties] if isinstance(properties, str) else properties
    if curve_name := next(filter(None, map(find_curve, properties)), None):
        if len(properties) > 1:
            raise SymglassError(f"{curve_name} has one row per temperature, so select it without other properties.")
        curve = CURVES[curve_name]
        file_name = MAIN_FILE if curve.is_isokom else CURVE_FILE
        frame = unpivot_curve(_select_glasses(selection, list(curve.points), file_name, curve_name), curve)
    else:
        names = list(dict.fromkeys(map(resolve_property, properties))) or list(PROPERTIES)
        frame = _select_glasses(selection, names, MAIN_FILE, " or ".join(properties) or "data")
        frame = frame.rename(columns={name: format_property_header(name) for name in names})
    frame.attrs[CREDIT_ATTRIBUTE] = CREDIT
    return frame


def _select_glasses(selection: str, names: list[str], file_name: str, subject: str) -> pd.DataFrame:
    """Return the glasses of `selection` that have a value in any of the columns `names`."""
    matrix = load_compositions(file_name)
    measurements = _read_columns([*names, *PUBLICATION_COLUMNS], file_name).to_pandas()
    glass_mask = _match_selection(re.sub(f"(?i)^{PREFIX}", "", selection), matrix)
    glass_mask &= measurements[names].notna().any(axis=1).to_numpy()
    if not glass_mask.any():
        raise SymglassError(f"SciGlass has no glass in '{selection}' with {subject}.")
    counts = np.bincount(matrix.component_indices[glass_mask[matrix.glass_indices]], minlength=len(matrix.names))
    order = np.argsort(-counts, kind="stable")
    amounts = matrix.to_dense(glass_mask, np.argsort(order), int(np.count_nonzero(counts)))
    composition = pd.DataFrame(amounts.T, columns=[matrix.names[i] for i in order[: len(amounts)]], copy=False)
    measurements = measurements[glass_mask].dropna(axis=1, how="all").reset_index(drop=True)
    return pd.concat([composition, measurements], axis=1)


def get_frame_credit(frame: pd.DataFrame) -> str:
    """Return `CREDIT` if `frame` derives from `load_sciglass`. pandas copies `attrs` to slices and copies."""
    return CREDIT if frame.attrs.get(CREDIT_ATTRIBUTE) == CREDIT else ""


def import_selection(selection: str, properties: Sequence[str]) -> Grid:
    provenance = Provenance(selection, is_bundled=True, credit=CREDIT)
    return Grid(provenance, load_sciglass(selection, properties), has_column_labels=True)


def select_compositions(
    components: Sequence[str], required_property: str = "", max_count: int | None = None, seed: int = 0
) -> FloatArray:
    """Return the mole fractions of at most `max_count` random glasses that contain only `components`."""
    matrix = load_compositions()
    glass_mask = matrix.has_only(lambda name: name in components)
    if required_property:
        glass_mask &= load_measurements((required_property,))[required_property].notna().to_numpy()
    shuffled_indices = np.random.default_rng(seed).permutation(np.flatnonzero(glass_mask))
    glass_mask[shuffled_indices[max_count or len(glass_mask) :]] = False
    output_indices = np.array([components.index(name) if name in components else 0 for name in matrix.names])
    amounts = matrix.to_dense(glass_mask, output_indices, len(components))
    return (amounts / amounts.sum(axis=0)).T


def format_composition(amounts: Mapping[str, float]) -> str:
    """Format the nonzero `amounts` in descending order, as in 70SiO2-30Na2O."""
    pairs = sorted(amounts.items(), key=lambda pair: -pair[1])
    return "-".join(f"{amount:g}{name}" for name, amount in pairs if amount)


def is_training_source(record: Record) -> bool:
    """Return whether the equation was fitted to SciGlass. An equation file stores its provenance only as `CREDIT`."""
    return record.credit == CREDIT and record.literature is None


@cache
def load_publication_labels() -> dict[str, str]:
    """Map each `source` to its first author and year. The number follows, because those two may recur."""
    frames = [_read_columns(list(PUBLICATION_COLUMNS), name).to_pandas() for name in (MAIN_FILE, CURVE_FILE)]
    publications = pd.concat(frames).drop_duplicates("source").dropna()
    rows = zip(*(publications[name].tolist() for name in PUBLICATION_COLUMNS))
    return {str(source): f"{author} {year:.0f} (no. {source})" for source, author, year in rows}
