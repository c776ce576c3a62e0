"""Decoded films: one Zarr group a chunk, and a Parquet index with a row a frame."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ultracker.storage.artifacts import Artifact
from ultracker.storage.tables import read_table, write_table

GROUP = "frames.zarr"
INDEX = "frames.parquet"


def write_chunk(folder: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Stores `jpeg` (B,) with its `offsets` (N + 1,), `seconds` (N,) and `thumbnails` (N, h, w)."""
    import zarr

    group = zarr.create_group(folder / GROUP)
    for name, array in arrays.items():
        # One uncompressed piece, so that a frame is a plain range of bytes in one file.
        group.create_array(
            name,
            data=array,
            chunks=tuple(max(1, side) for side in array.shape),
            compressors=None,
            config={"write_empty_chunks": True},
        )


def write_index(folder: Path, chunks: Sequence[Artifact]) -> int:
    """Returns the number of frames."""
    offsets = [_read_array(chunk.folder, "offsets") for chunk in chunks]
    seconds = np.concatenate([_read_array(chunk.folder, "seconds") for chunk in chunks])
    digests = np.array([chunk.folder.name for chunk in chunks], object)
    columns = {
        "frame": np.arange(len(seconds)),
        "seconds": seconds,
        "chunk": digests.repeat([len(bounds) - 1 for bounds in offsets]),
        "start": np.concatenate([bounds[:-1] for bounds in offsets]),
        "stop": np.concatenate([bounds[1:] for bounds in offsets]),
    }
    write_table(folder / INDEX, columns)
    return len(seconds)


class StoredFilm:
    """Reads what the `decode` stage wrote."""

    def __init__(self, film: Artifact) -> None:
        self._chunks = film.folder.parent
        self._index = read_table(film.folder / INDEX)

    @property
    def seconds(self) -> np.ndarray:
        """(N,) times of the frames."""
        return self._index["seconds"]

    def jpeg(self, frame: int) -> np.ndarray:
        """One frame's bytes, read past Zarr, whose overhead is as much as decoding them."""
        chunk, start, stop = (self._index[name][frame] for name in ("chunk", "start", "stop"))
        piece = self._chunks / chunk / GROUP / "jpeg" / "c" / "0"
        return np.fromfile(piece, np.uint8, count=stop - start, offset=start)

    def thumbnails(self) -> Iterator[np.ndarray]:
        """(n, h, w) grey thumbnails, a chunk at a time."""
        for first in np.flatnonzero(self._index["start"] == 0):
            yield _read_array(self._chunks / self._index["chunk"][first], "thumbnails")


def _read_array(folder: Path, name: str) -> np.ndarray:
    import zarr

    return np.asarray(zarr.open_array(folder / GROUP / name, mode="r")[...])
