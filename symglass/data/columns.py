"""The parsed columns that the role stage passes to the later stages, which have no access to raw cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from symglass.core.arrays import BoolArray, FloatArray, IntArray
from symglass.core.options import Basis
from symglass.data.basis_evidence import BasisEvidence, collect_basis_evidence
from symglass.data.dataset import Provenance
from symglass.data.headers import Header
from symglass.data.numbers import CellErrors
from symglass.data.raw_table import RawTable


@dataclass(frozen=True)
class TableMetadata:
    name: str
    provenance: Provenance
    headers: list[Header]
    row_numbers: IntArray
    basis_evidence: BasisEvidence
    notes: tuple[str, ...]
    overflow_column: ParsedColumn | None = None  # its `errors` are the rows with more cells than headers

    @classmethod
    def from_table(cls, table: RawTable) -> TableMetadata:
        note = f"Read {table.name}{', with decimal commas' if ',' in table.decimal_marks else ''}."
        index, errors = table.find_overflow_errors()
        overflow_column = replace(parse_column(table, index), errors=errors) if errors else None
        notes, evidence = (note, *table.notes), collect_basis_evidence(table)
        return cls(table.name, table.provenance, table.headers, table.row_numbers, evidence, notes, overflow_column)


@dataclass(frozen=True)
class ParsedColumn:
    index: int
    header: Header
    values: np.ndarray  # floats with NaN for blank or invalid cells, or strings that are empty for blank cells
    errors: CellErrors  # reported by the validation stage
    _table: RawTable  # only for quoting a cell in an error message
    detection_limits: FloatArray | None = None  # as in `Numbers`

    @property
    def is_text(self) -> bool:
        return self.values.dtype == object

    def find_invalid_cells(self) -> BoolArray:
        return np.any([mask for mask, _ in self.errors], axis=0)

    def find_blank_cells(self) -> BoolArray:
        blank_mask = self.values == "" if self.is_text else np.isnan(self.values)
        return np.asarray(blank_mask & ~self.find_invalid_cells())

    def find_detection_marks(self) -> BoolArray:
        return np.zeros(len(self.values), bool) if self.detection_limits is None else ~np.isnan(self.detection_limits)

    def reject_rows(self, row_mask: BoolArray, problem: str) -> None:
        self._table.reject_rows(row_mask, self.index, problem)


@dataclass(frozen=True)
class Composition:
    components: tuple[str, ...]
    columns: tuple[ParsedColumn, ...]  # one per component, or one column of text
    bases: set[Basis]  # the bases that these columns state
    notes: tuple[str, ...] = ()
    text_amounts: FloatArray | None = None  # the amounts that were parsed from a column of text

    def build_amounts(self) -> FloatArray:
        """Return the row-by-component matrix on the table's basis and scale, with 0 for a cell that is not positive."""
        if self.text_amounts is not None:
            return self.text_amounts.copy()
        amounts = np.array([column.values for column in self.columns]).T
        return np.fmax(amounts, 0.0, out=amounts)


@dataclass(frozen=True)
class ColumnRoles:
    metadata: TableMetadata
    composition: Composition | None
    inputs: Mapping[str, ParsedColumn]  # by variable name
    unused_headers: Collection[Header] = ()
    target: ParsedColumn | None = None  # None for prediction
    group: ParsedColumn | None = None
    sigma: ParsedColumn | None = None


def parse_column(table: RawTable, index: int, is_text: bool = False) -> ParsedColumn:
    if is_text:
        return ParsedColumn(index, table.headers[index], table.read_texts(index), (), table)
    numbers = table.parse_numbers(index)
    return ParsedColumn(index, table.headers[index], numbers.values, numbers.errors, table, numbers.detection_limits)


def infer_expected_total(totals: FloatArray) -> int:
    """Return 1 if `totals` are sums of fractions, and 100 if they are sums of percentages."""
    return 1 if np.median(totals) < 10 else 100


def find_unused_headers(
    headers: list[Header], reserved_indices: Collection[int], composition: Composition | None
) -> dict[int, Header]:
    """Return the non-empty `headers`, by index, outside `reserved_indices` and `composition`."""
    used_indices = {*reserved_indices, *(column.index for column in (composition.columns if composition else ()))}
    return {index: header for index, header in enumerate(headers) if header.text and index not in used_indices}
