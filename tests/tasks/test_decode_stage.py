from ultracker.media.settings import DecodeSettings
from ultracker.storage.layout import Store
from ultracker.storage.runs import RunRecord
from ultracker.storage.sources import identify
from ultracker.tasks.decode import decode_film
from ultracker.tasks.run import Run


def test_any_number_of_cores_stores_the_same_film(tiny_film, tmp_path, monkeypatch, no_quiet_wait):
    films = []
    for cores in (1, 3, 16):
        monkeypatch.setattr("os.sched_getaffinity", lambda _, n=cores: range(n), raising=False)
        store, settings = Store.open(tmp_path / str(cores)), DecodeSettings(chunk_seconds=0.2)
        inputs = {"movie": identify(store, tiny_film), "settings": settings, "library": ""}
        films.append(decode_film.obtain(Run(RunRecord(store, "test")), inputs)[0])
    assert [film.facts["frames"] for film in films] == [64] * 3
    assert len({film.name for film in films}) == 1
