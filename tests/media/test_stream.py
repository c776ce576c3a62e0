"""Pipes, cameras and URLs. Every server is the test's own, on loopback."""

import http.server
import os
import socket
import threading
import time
from contextlib import suppress
from datetime import timedelta

import av
import cv2
import pytest

from ultracker.media import backlog, connection
from ultracker.media.addresses import Address
from ultracker.media.facts import Decoded
from ultracker.media.stream import Stream
from ultracker.media.video import Video
from ultracker.model.errors import InputError


@pytest.fixture
def piped(tmp_path):
    """`piped(data)`: the address of a named pipe that carries it."""

    def pipe(data):
        def feed():
            with suppress(BrokenPipeError):
                (tmp_path / "pipe").write_bytes(data)

        os.mkfifo(tmp_path / "pipe")
        threading.Thread(target=feed, daemon=True).start()
        return Address.parse(str(tmp_path / "pipe"))

    return pipe


@pytest.fixture
def served():
    """`served(data, headers)`: a URL that sends it, and then hangs up or else falls silent."""
    servers, over = [], threading.Event()

    def serve(data, headers=(), *, silent=False):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                for header in dict(headers).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(data)
                over.wait(30 * silent)

        servers.append(server := http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return Address.parse(f"http://me:hunter2@127.0.0.1:{server.server_port}/live?key=hunter2")

    yield serve
    over.set()
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def always_late(monkeypatch):
    """Makes any reader too slow for any stream."""
    monkeypatch.setattr(backlog, "LATE_SECONDS", -1000)


def slowly(stream):
    return [time.sleep(0.01) or frame for frame in stream.frames()]


def plain(frames):
    return [(frame.index, frame.seconds, frame.image.tobytes()) for frame in frames]


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.h264"])
def test_a_piped_file_loses_no_frame(encode, scene, piped, always_late, name):
    path = encode(name, scene(count=20))
    assert plain(slowly(Stream(piped(path.read_bytes())))) == plain(Video(path).frames())


def test_a_served_file_loses_no_frame(encode, scene, served, always_late):
    data = encode("a.ts", scene(count=20)).read_bytes()
    assert len(slowly(Stream(served(data, {"Content-Length": len(data)})))) == 20


def test_a_live_stream_drops_frames_but_not_those_to_keep(encode, scene, served, always_late):
    path = encode("a.ts", scene(count=60))
    stream = Stream(served(path.read_bytes()), keep={0, 30})
    found, whole = plain(slowly(stream)), plain(Video(path).frames())
    assert len(found) < 60
    assert {whole[0], whole[30], whole[59]} <= set(found) <= set(whole)


def test_only_frames_that_are_late_by_the_streams_clock_are_dropped(monkeypatch):
    now = 100
    monkeypatch.setattr(backlog.time, "monotonic", lambda: now)
    waiting = backlog.Backlog(50, live=True)
    for index in range(30):  # three seconds, in one burst
        waiting.put((index, Decoded(index / 10, None)))
    frames = (index for index, _ in waiting)
    assert [next(frames), next(frames)] == [0, 1]
    now = 102
    assert next(frames) == 18
    now = 200
    assert next(frames) == 29


def test_a_webcams_jpeg_stream_is_live(scene, served):
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
    files = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in scene()]
    data = b"".join(part % (len(file), file) for file in files)
    stream = Stream(served(data, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"}))
    assert stream.live and list(stream.frames())[-1].index == 11


def test_a_stream_can_start_at_a_time(encode, scene, piped):
    stream = Stream(piped(encode("a.ts", scene()).read_bytes()))
    assert stream.frame_at(timedelta(seconds=0.55)).index == 5
    assert [frame.index for frame in stream.frames(5, 7)] == [5, 6, 7]
    with pytest.raises(InputError, match="read once"):
        next(stream.frames(2))


@pytest.mark.parametrize("how", ["pipe", "hangs up", "falls silent"])
def test_a_broken_stream_gives_its_frames_and_then_says_so(
    encode, scene, piped, served, monkeypatch, how
):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 1)
    data = encode("a.mkv", scene(count=80)).read_bytes()
    half, headers = data[: len(data) // 2], {"Content-Length": len(data)}
    stream = Stream(piped(half) if how == "pipe" else served(half, headers, silent="silent" in how))
    frames = []
    with pytest.raises(InputError, match="broke off") as error:
        frames.extend(stream.frames())
    assert 20 < len(frames) < 50 and "hunter2" not in str(error.value)


def test_an_mp4_with_its_index_last_cannot_be_piped(encode, scene, piped):
    data = encode("a.mp4", scene(count=200, size=(320, 192))).read_bytes()
    with pytest.raises(InputError, match="index at its end"):
        Stream(piped(data))


def test_a_served_playlist_reaches_no_file(encode, scene, served):
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1,\nfile:{}\n#EXT-X-ENDLIST\n"
    data = playlist.format(encode("private.ts", scene())).encode()
    with pytest.raises(InputError, match="Cannot read http"):
        Stream(served(data, {"Content-Type": "application/vnd.apple.mpegurl"}))


def test_a_server_that_is_not_there_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{url}: Connection refused"):
            Stream(Address.parse(url))


def test_a_camera_is_opened_by_its_number_and_is_live(monkeypatch, tmp_path):
    def rendered(device, mode, format, **options):
        assert (device, av.ContainerFormat(format).is_input) == ("/dev/video3", True)
        return usual("testsrc=size=160x96:rate=30,format=yuyv422,realtime", mode, "lavfi")

    usual = av.open
    monkeypatch.setattr(av, "open", rendered)
    monkeypatch.chdir(tmp_path)
    camera = Stream(Address.parse("3"), keep={0})
    assert camera.live and next(camera.frames()).image.shape == (96, 160, 3)
    (tmp_path / "3").mkdir()
    assert Address.parse("3") is None
