import numpy as np
import pytest

from ultracker.storage import frames
from ultracker.storage.artifacts import Artifact
from ultracker.storage.tables import read_table, write_table


@pytest.mark.parametrize("rows", [0, 3])
def test_columns_come_back_as_they_went(tmp_path, rows):
    columns = {
        "frame": np.arange(rows),
        "box": np.arange(4 * rows, dtype=np.float32).reshape(rows, 4),
        "kept": np.arange(rows) > 0,
    }
    write_table(tmp_path / "table.parquet", columns)
    for name, column in read_table(tmp_path / "table.parquet").items():
        np.testing.assert_array_equal(column, columns[name], strict=True)


def test_frames_are_found_across_chunks_even_empty_or_black_ones(tmp_path):
    files, chunks = [[b"ab", b"cde"], [], [b"\0\0"]], []
    for number, contents in enumerate(files):
        chunks.append(Artifact(tmp_path / "decode" / str(number), {}))
        arrays = {
            "jpeg": np.frombuffer(b"".join(contents), np.uint8),
            "offsets": np.cumsum([0, *map(len, contents)]),
            "seconds": np.full(len(contents), float(number)),
            "thumbnails": np.zeros((len(contents), 2, 2), np.uint8),
        }
        frames.write_chunk(chunks[-1].folder, arrays)
    index = Artifact(tmp_path / "decode" / "index", {})
    index.folder.mkdir()
    assert frames.write_index(index.folder, chunks) == 3

    film = frames.StoredFilm(index)
    assert [film.jpeg(frame).tobytes() for frame in range(3)] == [b"ab", b"cde", b"\0\0"]
    assert [len(each) for each in film.thumbnails()] == [2, 1]
    assert film.seconds.tolist() == [0, 0, 2]
