"""Write pint's definitions of the common unit symbols to `symglass/common_units.json`.

python scripts/build_units.py
"""

import json
from pathlib import Path

from symglass.unit_spelling import COMMON_SYMBOLS
from symglass.units import COMMON_UNITS_PATH, query_registry

if __name__ == "__main__":
    symbols = dict.fromkeys(COMMON_SYMBOLS.values())
    lines = [f'  "{symbol}": {json.dumps(query_registry(symbol))}' for symbol in symbols]
    Path(str(COMMON_UNITS_PATH)).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
