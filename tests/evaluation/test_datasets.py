import json
import shutil

import av
import numpy as np
import pytest

from ultracker.evaluation import datasets
from ultracker.evaluation.subsets import SUBSETS
from ultracker.model.errors import InputError

ROW = "11,21,20,20\n"


@pytest.fixture
def sequence(tmp_path, write_frames):
    def make(folder, frames, files, images="img", **numbering):
        write_frames(tmp_path / folder / images, [10] * frames, **numbering)
        for name, text in files.items():
            (tmp_path / folder / name).write_text(text)

    return make


def test_otb_with_its_quirks(tmp_path, sequence):
    sequence("BlurCar1", 2, {"groundtruth_rect.txt": ROW * 2}, first=247)
    sequence("David", 770, {"groundtruth_rect.txt": ROW * 471})
    sequence("Human4", 2, {"groundtruth_rect.1.txt": "", "groundtruth_rect.2.txt": ROW * 2})
    sequence("Jogging", 2, {"groundtruth_rect.1.txt": ROW * 2, "groundtruth_rect.2.txt": ROW * 2})
    sequence("__MACOSX/David", 1, {"groundtruth_rect.txt": "junk"})
    targets = datasets.load(tmp_path)
    assert [(t.name, t.images[0].name, len(t.images)) for t in targets] == [
        ("BlurCar1", "0247.jpg", 2),
        ("David", "0300.jpg", 471),
        ("Human4", "0001.jpg", 2),
        ("Jogging.1", "0001.jpg", 2),
        ("Jogging.2", "0001.jpg", 2),
    ]
    assert targets[0].truth[0].tolist() == [10, 20, 20, 20]
    chosen = datasets.load(tmp_path, only=["jogging-2", "Human4-2"])
    assert [target.name for target in chosen] == ["Human4", "Jogging.2"]
    (single,) = datasets.load(tmp_path / "Jogging" / "groundtruth_rect.2.txt")
    assert single.name == "Jogging.2"


def test_lasot_and_got10k_mark_absent_frames_and_differ_in_origin(tmp_path, sequence):
    flags = {"full_occlusion.txt": "0,1,0", "out_of_view.txt": "0,0,1"}
    sequence("lasot/cat/cat-1", 3, {"groundtruth.txt": ROW * 3, "nlp.txt": "a cat", **flags})
    sequence("val/one", 3, {"groundtruth.txt": ROW * 3, "absence.label": "0\n0\n1\n"}, images=".")
    lasot, got10k = datasets.load(tmp_path)
    np.testing.assert_array_equal(lasot.truth[:, 0], [10, np.nan, np.nan])
    np.testing.assert_array_equal(got10k.truth[:, 0], [11, 11, np.nan])
    assert tmp_path / "val/one/absence.label" in datasets.files([got10k])


def test_a_file_of_names_leaves_other_sequences_unread(tmp_path, sequence):
    sequence("cat/cat-1", 1, {"groundtruth.txt": "broken"})
    sequence("cat/cat-10", 1, {"groundtruth.txt": ROW})
    (tmp_path / "testing_set.txt").write_text("\ufeffcat-10 \r\n\r\n")
    (target,) = datasets.load(tmp_path, only=[str(tmp_path / "testing_set.txt")])
    assert target.name == "cat-10"


def test_vot_follows_its_list(tmp_path, sequence):
    for name in ("ball", "spare"):
        sequence(name, 2, {"groundtruth.txt": "1,1,9,1,9,9,1,9\n" * 2}, images="color")
    (tmp_path / "list.txt").write_text("ball\r\n")
    (ball,) = datasets.load(tmp_path)
    assert (ball.layout, ball.truth.shape, ball.frame_size()) == ("vot", (2, 8), (200, 64))
    (tmp_path / "list.txt").write_text("ball\nbag\n")
    with pytest.raises(InputError, match="missing: bag"):
        datasets.load(tmp_path)


@pytest.mark.parametrize(("name", "second"), [("UAV123", 415), ("UAV123_10fps", 139)])
def test_uav123_cuts_its_videos_into_parts(tmp_path, write_frames, name, second):
    frames, labels = tmp_path / "data_seq" / name, tmp_path / "anno" / name
    write_frames(frames / "car16", [10] * 3, first=second - 1, digits=6)
    write_frames(frames / "car1_s", [10], digits=6)
    (labels / "att").mkdir(parents=True)
    (labels / "att/car16_2.txt").write_text("1,0,1")
    (labels / "car16_2.txt").write_text(ROW + "NaN,NaN,NaN,NaN\n")
    (labels / "car1_s.txt").write_text(ROW)
    whole, part = datasets.load(tmp_path)
    assert (whole.name, len(whole.images)) == ("car1_s", 1)
    assert [int(path.stem) for path in part.images] == [second, second + 1]
    np.testing.assert_array_equal(part.truth[:, 0], [10, np.nan])
    assert datasets.load(labels / "car16_2.txt")[0].images == part.images
    part.images[1].unlink()
    with pytest.raises(InputError, match=f"has no frame {second + 1}"):
        datasets.load(tmp_path)


def test_uav20l_counts_only_when_it_is_named(tmp_path, write_frames):
    write_frames(tmp_path / "data_seq/UAV123/car1", [10] * 3)
    for name, rows in (("UAV123/car1_1.txt", 2), ("UAV20L/car1.txt", 3)):
        (tmp_path / "anno" / name).parent.mkdir(parents=True)
        (tmp_path / "anno" / name).write_text(ROW * rows)
    for path, expected in ((tmp_path, ("car1_1", 2)), (tmp_path / "anno/UAV20L", ("car1", 3))):
        assert [(t.name, len(t.images)) for t in datasets.load(path)] == [expected]


def test_trackingnet_numbers_frames_and_pixels_from_zero(tmp_path, write_frames):
    for chunk, name in (("TRAIN_0", "-a_0"), ("TRAIN_1", "b_1")):
        (tmp_path / chunk / "anno").mkdir(parents=True)
        (tmp_path / chunk / "zips").mkdir()
        (tmp_path / chunk / "anno" / f"{name}.txt").write_text(ROW * 11)
    write_frames(tmp_path / "TRAIN_0/frames/-a_0", [10] * 11, first=0, digits=1)
    (target,) = datasets.load(tmp_path, only=["-a_0"])
    assert [int(path.stem) for path in target.images] == list(range(11))
    assert target.truth[0].tolist() == [11, 21, 20, 20]
    with pytest.raises(InputError, match=r"Unpack zips/b_1\.zip"):
        datasets.load(tmp_path)


def test_tc128_labels_a_range_of_frames(tmp_path, sequence):
    files = {"Ball_ce_gt.txt": ROW * 2, "Ball_ce_frames.txt": "3,4", "Ball_ce_att.txt": "OCC"}
    sequence("Ball_ce", 4, files, first=2)
    (target,) = datasets.load(tmp_path)
    assert (target.name, target.truth[0, 0]) == ("Ball_ce", 10)
    assert [path.name for path in target.images] == ["0003.jpg", "0004.jpg"]
    for text, message in (("3,5", "2 rows for the 3 frames"), ("3", "first and the last frame")):
        (tmp_path / "Ball_ce/Ball_ce_frames.txt").write_text(text)
        with pytest.raises(InputError, match=message):
            datasets.load(tmp_path)


def test_vot_as_one_json_file(tmp_path):
    path = tmp_path / "VOT2018.json"
    path.write_text(json.dumps({"ants1": {"gt_rect": [[1, 2, 3, 4]], "width": "9", "height": 8}}))
    assert datasets.load(tmp_path, need_frames=False)[0].frame_size() == (9, 8)
    path.write_text("[1]")
    with pytest.raises(InputError, match="gt_rect"):
        datasets.load(path)


@pytest.mark.parametrize(
    ("frames", "text", "message"),
    [
        (3, ROW * 2, "groundtruth_rect.txt has 2 rows for the 3 frames"),
        (2, ROW * 3, "groundtruth_rect.txt has 3 rows for the 2 frames"),
        (3, ROW, "test split"),
        (0, ROW, "no video or frames"),
        (1, "0,0,0,0", "no box with a positive"),
        (2, "1\n" + ROW, "VOT result"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, sequence, frames, text, message):
    sequence("Cat", frames, {"groundtruth_rect.txt": text})
    with pytest.raises(InputError, match=message):
        datasets.load(tmp_path)


@pytest.mark.parametrize("removed", ["clip01.txt", "clip01.mp4"])
def test_half_a_pair_never_shrinks_the_data_set_silently(tmp_path, clips, removed):
    folder = shutil.copytree(clips, tmp_path / "clips")
    (folder / "README.txt").write_text("Three clips")
    assert len(datasets.load(folder)) == 3
    (folder / removed).unlink()
    with pytest.raises(InputError, match="clip01"):
        datasets.load(folder)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"), [("a.h264", "libx264", "yuv420p"), ("a.GIF", "gif", "rgb8")]
)
def test_a_data_set_may_hold_any_video_that_can_be_tracked(tmp_path, name, codec, pixels):
    with av.open(tmp_path / name, "w") as file:
        stream = file.add_stream(codec, 25, width=64, height=48, pix_fmt=pixels)
        for level in (0, 100, 200):
            image = np.full((48, 64, 3), level, np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        file.mux(stream.encode())
    (tmp_path / "a.txt").write_text(ROW * 3)
    for path in (tmp_path, tmp_path / name, tmp_path / "a.txt"):
        (target,) = datasets.load(path)
        assert [frame.shape for frame in target.frames()] == [(48, 64, 3)] * 3


def test_nothing_to_score(tmp_path, clips):
    with pytest.raises(InputError, match="no data set"):
        datasets.load(tmp_path / "missing")
    with pytest.raises(InputError, match="no labelled sequence"):
        datasets.load(tmp_path)
    with pytest.raises(InputError, match="no target named basketball"):
        datasets.load(clips, only=["otb2013"])


def test_subsets_have_their_sizes():
    sizes = {name: len(members) for name, members in SUBSETS.items()}
    assert sizes == {"otb2013": 51, "otb2015": 100, "tuning": 31, "held_out": 69}


def test_the_tuning_targets_are_the_development_set(shared_data):
    folder = shared_data / "otb-dev"
    assert len(datasets.load(folder, only=["tuning"])) == len(datasets.load(folder)) == 31
