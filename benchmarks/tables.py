"""Reading tables

Each file has 100,000 rows and 20 columns, and is read in turn by `cn.read_table` and by
`pandas.read_csv`, which is told the separator and the decimal mark. A time is the median of five
readings after a first one. The commands read with `text=True`, which is compared with
`read_csv(dtype=str)`. The target is a ratio of at most 2.5.
"""

import csv
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import credalnet as cn
from benchmarks._support import duration, median_seconds, table

SHAPE = (100_000, 20)


def files():
    """Yield a name, a table, and how it is saved."""
    random = np.random.default_rng(0)
    words = pd.DataFrame(random.choice(["yes", "no", "sometimes", "never asked"], SHAPE))
    codes = pd.DataFrame(random.integers(0, 5, SHAPE))
    measurements = pd.DataFrame(random.normal(50, 10, SHAPE))
    parts = (
        words.iloc[:, :8],
        codes.iloc[:, 8:14].astype("Int64"),
        measurements.iloc[:, 14:].round(2),
    )
    mixed = pd.concat(parts, axis=1).mask(random.random(SHAPE) < 0.05)
    mixed[0] = [f"case {number}" for number in range(len(mixed))]
    yield "Words", words, {}
    yield "One-digit codes", codes, {}
    yield "Large integers", pd.DataFrame(random.integers(0, 10**6, SHAPE)), {}
    yield "Measurements, 3 decimals", measurements, {"float_format": "%.3f"}
    yield "Measurements, 17 digits", measurements, {}
    yield "The same, with Windows' line ends", measurements, {"lineterminator": "\r\n"}
    yield "Mixed, with gaps and a name for each row", mixed, {}
    yield "Mixed, semicolons and decimal commas", mixed, {"sep": ";", "decimal": ","}
    yield "Mixed, every cell quoted", mixed, {"quoting": csv.QUOTE_ALL}


def run() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cases.csv"
        for name, frame, saving in files():
            frame.add_prefix("c").to_csv(path, index=False, **saving)
            told = {key: saving[key] for key in ("sep", "decimal") if key in saving}
            ours = median_seconds(partial(cn.read_table, path))
            theirs = median_seconds(partial(pd.read_csv, path, **told))
            as_text = median_seconds(partial(cn.read_table, path, text=True))
            as_text /= median_seconds(partial(pd.read_csv, path, dtype=str, **told))
            ratios = f"{ours / theirs:.1f}", f"{as_text:.1f}"
            rows.append([name, duration(ours), duration(theirs), *ratios])
    return table(["File", "`read_table`", "`read_csv`", "Ratio", "Ratio, as text"], rows)
