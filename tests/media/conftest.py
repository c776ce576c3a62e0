import av
import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def scene():
    """`scene(seed, count)`: (count, H, W, 3) frames of a slow pan over soft colours."""

    def make(seed=0, count=12, size=(160, 96)):
        width, height = size
        coarse = np.random.default_rng(seed).integers(30, 226, (height // 8, 40, 3), np.uint8)
        wide = cv2.resize(coarse, (width + 160, height), interpolation=cv2.INTER_CUBIC)
        return np.stack([np.roll(wide, -2 * step, 1)[:, :width] for step in range(count)])

    return make


@pytest.fixture
def encode(tmp_path):
    """`encode(name, images)` writes a video. `prepare(stream)` may change its tags first."""

    def write(name, images, codec="libx264", *, pixels="yuv420p", stamps=None, prepare=None, **how):
        path = tmp_path / name
        quality = {"crf": "12"} if codec == "libx264" else {"b": "2000000"}
        options = {"g": "8", **quality, **how.pop("options", {})}
        with av.open(f"file:{path}", "w", **how) as container:
            stream = container.add_stream(codec, 10, options)
            encoder = stream.codec_context
            encoder.height, encoder.width = images[0].shape[:2]
            encoder.pix_fmt = pixels
            if prepare:
                prepare(stream)
            for stamp, image in zip(stamps or range(len(images)), images, strict=True):
                source = "rgb48le" if image.dtype == np.uint16 else "rgb24"
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), source)
                frame.pts = stamp
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write
