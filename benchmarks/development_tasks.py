"""Cut tasks from SciGlass: one set for tuning, and one that is scored only to report.

python benchmarks/development_tasks.py DIRECTORY && python benchmarks/families.py DIRECTORY/tuning
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import symglass
from symglass.data.splits import split_into_folds

TARGETS_BY_TASK_SET = {
    "tuning": {
        "phosphate": "Tg",
        "borate": "density",
        "germanate": "nD",
        "tellurite": "Tg",
        "borosilicate": "abbe",
        "aluminosilicate": "Tliq",
        "chalcogenide": "Tg",
        "silicate": "CTE",
        "oxide": "shear",
        "oxyfluoride": "Tdilatometric",
    },
    "untouched": {
        "borate": "nD",
        "phosphate": "CTE",
        "germanate": "Tg",
        "tellurite": "density",
        "borosilicate": "Tdilatometric",
        "aluminosilicate": "E",
        "chalcogenide": "density",
        "oxide": "hardness",
    },
}
SAMPLE_ROW_COUNT = 4_000
MIN_GLASSES_PER_COMPONENT = 10


def load_sample(glass_family, target):
    """Sample `glass_family` by publication, and remove outliers, duplicate compositions and rare components."""
    table = symglass.load_sciglass(glass_family, target).iloc[:, :-2]
    fold_count = max(1, len(table) // SAMPLE_ROW_COUNT)
    table = table.iloc[split_into_folds(table["source"].to_numpy(), fold_count, 0)[0].test]
    components, header = list(table.columns[:-2]), table.columns[-2]
    table = table[table[header].between(*table[header].quantile([0.0005, 0.9995]))]
    table = table.groupby(components).agg({header: "median", "source": "first"})
    table = pd.concat([table.index.to_frame(), table], axis=1).reset_index(drop=True)
    rare_components = [name for name in components if (table[name] > 0).sum() < MIN_GLASSES_PER_COMPONENT]
    table = table[table[rare_components].sum(axis=1) == 0].drop(columns=rare_components)
    table = table.loc[:, table.any()]
    if "CTE" not in header:
        return table
    table = table[table[header] > 0].rename(columns={header: "log10_CTE"})
    return table.assign(log10_CTE=np.log10(pd.col("log10_CTE")))


def add_split_columns(table, rng):
    """Add a random split, and a split by publication that omits glasses with a component absent from training."""
    presence_mask, row_indices = table.iloc[:, :-2] > 0, np.arange(len(table))
    for split, group_ids in (("random", row_indices), ("source", table["source"].to_numpy())):
        test_mask = np.isin(row_indices, split_into_folds(group_ids, 5, rng.integers(2**31))[-1].test)
        table[f"split_{split}"] = np.where(test_mask, "test", "train")
    unseen_component_mask = ~presence_mask[table["split_source"] == "train"].any()
    table.loc[presence_mask.loc[:, unseen_component_mask].any(axis=1), "split_source"] = "unused"


def write_tasks(targets_by_family, output_directory):
    rng = np.random.default_rng(0)
    output_directory.mkdir(parents=True, exist_ok=True)
    for glass_family, target in targets_by_family.items():
        table = load_sample(glass_family, target)
        add_split_columns(table, rng)
        table.to_csv(output_directory / f"{glass_family}_{target}.csv.gz", index=False)
        print(glass_family, target, f"{len(table):,} glasses, {table.shape[1] - 4} components")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    output_directory = parser.parse_args().output_directory
    for name, targets_by_family in TARGETS_BY_TASK_SET.items():
        write_tasks(targets_by_family, output_directory / name / "tasks")


if __name__ == "__main__":
    main()
