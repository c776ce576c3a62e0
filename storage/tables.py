"""Columns of numbers, to and from Parquet."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def write_table(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    """Columns are (N,), or (N, K) for K numbers a row, as boxes are."""
    arrays = {
        name: pa.FixedSizeListArray.from_arrays(column.ravel(), column.shape[1])
        if column.ndim == 2
        else pa.array(column)
        for name, column in columns.items()
    }
    pq.write_table(pa.table(arrays), path)


def read_table(path: Path) -> dict[str, np.ndarray]:
    table = pq.ParquetFile(path).read()
    return {name: _to_numpy(table[name].combine_chunks()) for name in table.column_names}


def _to_numpy(column: pa.Array) -> np.ndarray:
    if pa.types.is_fixed_size_list(column.type):
        return _to_numpy(column.flatten()).reshape(-1, column.type.list_size)
    array: np.ndarray = column.to_numpy(zero_copy_only=False, writable=True)
    return array
