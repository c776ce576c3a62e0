import pytest

from ultracker.media.files import atomic_output, check_output
from ultracker.model.errors import InputError


def test_an_output_appears_whole_or_not_at_all(tmp_path):
    path = tmp_path / "new" / "boxes.csv"
    with atomic_output(path, force=False) as partial:
        partial.write_text("first")
        assert partial.suffix == ".csv" and not path.exists()
    with pytest.raises(KeyboardInterrupt), atomic_output(path, force=True) as partial:
        partial.write_text("second")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [
        ("boxes.csv", "first")
    ]


def test_a_file_that_appears_meanwhile_needs_force_too(tmp_path):
    path = tmp_path / "boxes.csv"
    with pytest.raises(InputError, match="--force"), atomic_output(path, force=False) as partial:
        partial.write_text("ours")
        path.write_text("theirs")
    assert path.read_text() == "theirs"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("film.mp4", "also an input"),
        ("link.mp4", "also an input"),
        ("frames/1.jpg", "a frame of"),
        ("frames", "is a folder"),
        ("film.mp4/boxes.csv", "Cannot write"),
    ],
)
def test_force_never_costs_an_input(tmp_path, name, cause):
    film, frames = tmp_path / "film.mp4", tmp_path / "frames"
    frames.mkdir()
    film.touch()
    (frames / "1.jpg").touch()
    (tmp_path / "link.mp4").symlink_to(film)
    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / name, force=True, inputs=[film, frames])
