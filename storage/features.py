"""A backbone's features, as one Zarr array with a row for each sample."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

ARRAY = "features.zarr"
ROWS_PER_PIECE = 16


def write_features(folder: Path, count: int, batches: Iterable[np.ndarray]) -> None:
    """Stores `count` rows, which come in (n, h, w, C) batches."""
    import zarr

    array, done = None, 0
    for batch in batches:
        if array is None:
            array = zarr.create_array(
                folder / ARRAY,
                shape=(count, *batch.shape[1:]),
                chunks=(ROWS_PER_PIECE, *batch.shape[1:]),
                dtype=batch.dtype,
                compressors=None,
                config={"write_empty_chunks": True},
            )
        array[done : done + len(batch)] = batch
        done += len(batch)


def read_features(folder: Path, rows: np.ndarray | None = None) -> np.ndarray:
    """The given rows, or all."""
    import zarr

    array = zarr.open_array(folder / ARRAY, mode="r")
    return np.asarray(array[...] if rows is None else array.oindex[rows])
