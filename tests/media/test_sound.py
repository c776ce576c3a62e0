"""A written video lines up with its source: the same frame times, and the same sound."""

from fractions import Fraction

import av
import numpy as np
import pytest

from ultracker.media.addresses import Address
from ultracker.media.stream import Stream
from ultracker.media.video import Video
from ultracker.media.writer import VideoWriter

STAMPS = [step + 3 * (step // 7) for step in range(30)]  # tenths of a second, with pauses
BEEP_SECONDS = 3


def film_with_a_beep(path, frames, codec, rate, first_seconds):
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", 10, {"g": "8"})
        video.codec_context.height, video.codec_context.width = frames.shape[1:3]
        audio = container.add_stream(codec, rate, layout="stereo")
        for stamp, image in zip(STAMPS, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image))
            frame.pts = stamp + 10 * first_seconds
            container.mux(video.encode(frame))
        time = np.arange(5 * rate) / rate
        wave = np.sin(4000 * time) * (np.abs(time - BEEP_SECONDS - 0.1) < 0.1) / 2
        for start in range(0, len(wave), 1000):
            samples = np.tile(wave[start : start + 1000].astype("f4"), (2, 1))
            frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
            frame.rate, frame.time_base = rate, Fraction(1, rate)
            frame.pts = start + first_seconds * rate
            container.mux(audio.encode(frame))
        container.mux(video.encode() + audio.encode())
    return path


def beep_and_end(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    wave = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return frames[0].time + np.array([np.argmax(np.abs(wave) > 0.2), len(wave)]) / frames[0].rate


@pytest.mark.parametrize("start", [0, 16])
@pytest.mark.parametrize(
    ("name", "codec", "rate", "first_seconds"),
    [("a.mp4", "aac", 44100, 0), ("a.mkv", "pcm_s16le", 8000, 10), ("a.ts", "mp2", 48000, 2)],
)
def test_frames_and_sound_keep_their_times(
    scene, tmp_path, name, codec, rate, first_seconds, start
):
    source = Video(film_with_a_beep(tmp_path / name, scene(count=30), codec, rate, first_seconds))
    check_copy(source, start, tmp_path / "copy.mp4")


def test_a_stream_keeps_its_sound_too(scene, tmp_path):
    path = film_with_a_beep(tmp_path / "a.mkv", scene(count=30), "aac", 48000, 1)
    check_copy(Stream(Address("pipe", str(path), "a pipe"), listen=True), 16, tmp_path / "b.mp4")


def check_copy(source, start, path):
    with VideoWriter(path, source.facts.fps, sound=source.sound(), quick=True) as writer:
        for frame in source.frames(start):
            writer.write(frame.image, frame.seconds)
    times = (np.array(STAMPS[start:]) - STAMPS[start]) / 10
    assert [frame.seconds for frame in Video(path).frames()] == pytest.approx(times, abs=1e-4)
    beep, end = beep_and_end(path)
    assert beep == pytest.approx(BEEP_SECONDS - STAMPS[start] / 10, abs=0.005)
    assert times[-1] < end < times[-1] + 0.4
