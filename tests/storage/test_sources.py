import os

import pytest

from ultracker.model.errors import InputError
from ultracker.storage import sources

pytestmark = pytest.mark.usefixtures("no_quiet_wait")


@pytest.fixture
def movie(tmp_path):
    path = tmp_path / "movie"
    path.write_bytes(b"first cut")
    return path


def test_a_movie_is_read_only_once(store, movie, monkeypatch):
    first = sources.identify(store, movie)
    monkeypatch.setattr(sources, "digest_file", pytest.fail)
    assert sources.identify(store, movie) == first


def test_a_movie_replaced_with_the_same_name_size_and_date_is_noticed(store, movie):
    first, before = sources.identify(store, movie), movie.stat()
    other = movie.with_name("other")
    other.write_bytes(b"final cut")
    os.utime(other, ns=(before.st_atime_ns, before.st_mtime_ns))
    other.replace(movie)
    assert sources.identify(store, movie).digest != first.digest
    with pytest.raises(InputError, match="changed while"):
        first.check_unchanged()


def test_a_movie_that_is_still_growing_is_refused(store, movie, monkeypatch):
    with movie.open("ab", buffering=0) as copy:
        monkeypatch.setattr(sources.time, "sleep", lambda _: copy.write(b"more"))
        with pytest.raises(InputError, match="still being copied"):
            sources.identify(store, movie)


def test_a_data_set_changes_with_any_of_its_files(store, tmp_path):
    files = [tmp_path / "a.mp4", tmp_path / "a.txt"]
    for file in files:
        file.write_text("1")
    first = sources.identify(store, tmp_path, files)
    first.check_unchanged()
    files[1].write_text("22")
    assert sources.identify(store, tmp_path, files).digest != first.digest
    with pytest.raises(InputError):
        first.check_unchanged()
