"""Starting late, ending early and reading backwards give the frames that reading in order does."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultracker.media import moments, pyav_decoder
from ultracker.media.video import Video
from ultracker.model.errors import InputError

UNEVEN = [step + 3 * (step // 7) for step in range(40)]
FILMS = {
    "plain.mp4": {},
    "uneven.mp4": {"stamps": UNEVEN},
    "late.mkv": {"stamps": range(100, 140)},
    "open_groups.mkv": {"options": {"x264-params": "open-gop=1:b-adapt=0:bframes=3"}},
    "interlaced.mkv": {"options": {"x264-params": "bff=1"}},
    "broadcast.ts": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "old.avi": {"codec": "mpeg4"},
    "vp8.webm": {"codec": "libvpx"},
    "raw.h264": {},
}


def plain(frames):
    return [(frame.index, round(frame.seconds, 4), frame.image.tobytes()) for frame in frames]


@pytest.fixture
def decoded(monkeypatch):
    """A list that gains an entry for each frame that is decoded."""
    frames = []
    monkeypatch.setattr(pyav_decoder, "check_size", lambda name, size: frames.append(size))
    return frames


@pytest.mark.parametrize("name", FILMS)
def test_any_order_of_reading_gives_the_same_frames(encode, scene, monkeypatch, name):
    monkeypatch.setattr("ultracker.media.video._HELD_PIXELS", 5 * 160 * 96)
    video = Video(encode(name, scene(count=40), **FILMS[name]))
    whole = plain(video.frames())
    assert len(whole) == 40
    for start in (1, 7, 8, 9, 23, 39):
        assert plain(video.frames(start, start + 2)) == whole[start : start + 3]
        while_shown = timedelta(seconds=whole[start][1] + 0.01)
        assert plain(video.frames(while_shown, while_shown)) == [whole[start]]
    assert plain(video.frames_backwards(37, 3)) == whole[37:2:-1]


@pytest.mark.parametrize("name", ["uneven.mp4", "late.mkv", "broadcast.ts"])
@pytest.mark.parametrize("start", [37, timedelta(seconds=3.7)])
def test_a_late_start_decodes_little(encode, scene, decoded, name, start):
    video = Video(encode(name, scene(count=40), **FILMS[name]))
    found = video.frame_at(start)
    assert (
        plain([found]) == plain([video.frame_at(start)]) == plain(video.frames(found.index, start))
    )
    assert 0 < len(decoded) < 13


def test_reading_backwards_holds_few_frames(encode, scene, decoded, monkeypatch):
    monkeypatch.setattr("ultracker.media.video._HELD_PIXELS", 5 * 160 * 96)
    frames = Video(encode("a.mp4", scene(count=40))).frames_backwards(39)
    assert next(frames).index == 39 and len(decoded) < 15


@pytest.mark.parametrize("start", [12, timedelta(seconds=1.2)])
def test_a_start_past_the_end_is_refused(encode, scene, start):
    with pytest.raises(InputError, match=r"has frames 0 to 11, the last at 1\.10 s"):
        Video(encode("a.mp4", scene())).frame_at(start)


@pytest.mark.parametrize(
    ("text", "seconds"), [("12.5s", 12.5), (".5s", 0.5), ("1:03", 63), ("1:02:03.5", 3723.5)]
)
def test_times_are_read_as_players_show_them(text, seconds):
    assert moments.parse(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "-1", "12.5", "1:75", "1:2", "nans", "1e3", "1:61:00"])
def test_an_unclear_moment_is_refused(text):
    with pytest.raises(InputError, match="expected a frame"):
        moments.parse(text)


@given(st.integers(0, 10**8) | st.timedeltas(timedelta(), timedelta(hours=12)))
def test_a_moment_is_read_as_it_is_spelt(moment):
    assert moments.parse(moments.spell(moment)) == moment
