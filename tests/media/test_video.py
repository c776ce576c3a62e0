import http.server
import threading
import wave
from fractions import Fraction

import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorTrc

from ultracker.media.video import find_videos, probe, read_frames
from ultracker.model.errors import InputError


def images(path, **options):
    return np.stack([frame.image for frame in read_frames(path, **options)]).astype(int)


def test_reading_can_start_at_any_frame(encode, scene):
    path = encode("film.mp4", scene(), stamps=range(100, 112))
    frames = list(read_frames(path, start=9))
    assert [(frame.index, frame.seconds) for frame in frames] == [(9, 0.9), (10, 1.0), (11, 1.1)]
    assert (frames[0].image == images(path)[9]).all()
    with pytest.raises(InputError, match="has frames 0 to 11"):
        next(read_frames(path, start=12))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_turned_and_mirrored_as_tagged(encode, scene, turns, mirrored):
    frames = scene(count=2)
    path = encode("a.mp4", frames, prepare=lambda s: s.set_display_rotation(90 * turns, mirrored))
    expected = np.rot90(frames, turns, (1, 2))[:, :, :: -1 if mirrored else 1]
    assert np.abs(images(path) - expected).mean() < 6


def test_a_title_need_not_be_unicode(encode, scene):
    def name(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "Am_lie"

    path = encode("a.mkv", scene(count=2), prepare=name)
    assert b"Am_lie" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Am_lie", "Amélie".encode("latin-1")))
    assert len(images(path)) == 2


def test_pixels_are_made_square(encode, scene):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert images(encode("dvd.mp4", scene(count=2), prepare=widen)).shape == (2, 96, 240, 3)


@pytest.mark.parametrize(
    ("transfer", "signal"),  # 18% grey and white, by ITU-R BT.2408
    [(ColorTrc.SMPTE2084, (0.38, 0.58)), (ColorTrc.ARIB_STD_B67, (0.38, 0.75))],
)
def test_hdr_greys_land_at_ordinary_levels(encode, transfer, signal):
    levels = np.repeat([0, *signal, 1], 16) * 65535
    frame = np.broadcast_to(levels[None, :, None], (32, 64, 3)).astype(np.uint16)

    def tag(stream):
        stream.codec_context.color_trc = transfer

    path = encode("hdr.mp4", [frame], pixels="yuv420p10le", prepare=tag)
    black, grey, white, glare = images(path)[0, 16, 8::16, 1]
    assert probe(path).hdr
    assert black < 8 and 100 < grey < 120 and 215 < white < 235 and glare > 245


def test_interlaced_frames_lose_their_combs(encode, scene):
    fields = scene(count=48)[::3, ..., :1].repeat(3, -1)
    woven = fields[::2].copy()
    woven[:, ::2] = fields[1::2, ::2]
    path = encode("tv.mkv", woven, options={"x264-params": "bff=1"})
    found = images(path)
    assert probe(path).interlaced
    assert np.abs(found - fields[::2]).mean() < 0.5 * np.abs(woven - fields[::2].astype(int)).mean()


def test_a_size_change_is_fitted_between_bars(encode, scene, tmp_path):
    square = scene(1, size=(192, 192))
    joined = tmp_path / "joined.ts"
    joined.write_bytes(encode("a.ts", scene()).read_bytes() + encode("b.ts", square).read_bytes())
    found = images(joined)
    assert found.shape == (24, 96, 160, 3)
    assert found[12:, :, :32].max() == 0
    assert np.abs(found[12, :, 32:128] - cv2.resize(square[0], (96, 96))).mean() < 8
    assert [frame.seconds for frame in read_frames(joined)] == pytest.approx(np.arange(24) / 10)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_truncated_film_is_refused_unless_allowed(encode, scene, name):
    index_first = {"movflags": "+faststart"} if name == "a.mp4" else {}
    path = encode(name, scene(count=80), container_options=index_first)
    assert len(images(path)) == 80
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"truncated: it holds [34]\.\d of its 8\.\d seconds"):
        probe(path)
    assert 25 < len(images(path, allow_truncated=True)) < 50


def test_a_download_that_is_still_mostly_zeros_is_refused(encode, scene):
    path = encode("a.mp4", scene(count=80), container_options={"movflags": "+faststart"})
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with pytest.raises(InputError, match="damaged or truncated"):
        images(path)


def test_files_that_are_not_films_are_named_for_what_they_are(encode, scene, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("Some notes on a film.\n" * 200)
    (tmp_path / "noise.mp4").write_bytes(bytes(range(256)) * 20)
    (tmp_path / "headless.mp4").write_bytes(encode("a.mp4", scene()).read_bytes()[:2000])
    cv2.imwrite(tmp_path / "still.png", scene()[0])
    cv2.imwrite(tmp_path / "still.jpg", scene()[0])
    with wave.open(str(tmp_path / "song.wav"), "wb") as song:
        song.setparams((1, 2, 8000, 0, "NONE", ""))
        song.writeframes(bytes(1600))
    for name, cause in {
        "missing.mp4": "does not exist",
        "empty.mp4": "is empty",
        "notes.txt": "not a video",
        "noise.mp4": "not a video",
        "headless.mp4": "truncated",
        "still.png": "is an image",
        "still.jpg": "is an image",
        "song.wav": "only audio",
    }.items():
        with pytest.raises(InputError, match=f"{name}.* {cause}"):
            probe(tmp_path / name)


def test_a_playlist_reaches_no_file_and_no_server(encode, scene, tmp_path, monkeypatch):
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    secret = encode("secret.ts", scene())
    monkeypatch.chdir(tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        url = f"http://127.0.0.1:{server.server_port}/a.ts"
        for text in [hls.format(url), hls.format(secret), "ffconcat version 1.0\nfile secret.ts\n"]:
            for path in [tmp_path / "film.mp4", tmp_path / "film.m3u8"]:
                path.write_text(text)
                with pytest.raises(InputError, match="playlist"):
                    probe(path)
        server.shutdown()
    assert not requests


def test_limits_on_size_and_length(encode, scene):
    with pytest.raises(InputError, match="16400x16, past the limit"):
        probe(encode("wide.mkv", np.zeros((1, 16, 16400, 3), np.uint8), "ffv1"))
    with pytest.raises(InputError, match=r"13\.0 hours, past the limit"):
        probe(encode("long.mkv", scene(count=2), stamps=[0, 13 * 36000]))


def test_a_folder_is_read_by_number_without_hidden_files(scene, tmp_path):
    frames = scene()
    for number, frame in enumerate(frames):
        cv2.imwrite(tmp_path / f"f{number}.PNG", frame[..., ::-1])
    (tmp_path / "._f3.PNG").write_bytes(b"a resource fork")
    (tmp_path / "groundtruth.txt").write_text("1,1,5,5")
    assert (images(tmp_path, start=2) == frames[2:]).all()
    cv2.imwrite(tmp_path / "plot.png", frames[0, :50])
    with pytest.raises(InputError, match=r"plot\.png is 160x50"):
        images(tmp_path)
    (tmp_path / "f5.PNG").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"f5\.PNG is not an image"):
        images(tmp_path)


def test_folders_expand_to_their_videos(tmp_path):
    names = ["clip2.MP4", "clip10.mkv", "more/a.avi"]
    for name in [*names, ".hidden.mp4", "notes.txt", "empty/readme.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_videos([tmp_path, tmp_path / names[0]]) == [tmp_path / name for name in names]
    with pytest.raises(InputError, match="holds no video"):
        find_videos([tmp_path / "empty"])
