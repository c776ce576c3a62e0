"""The formats that train a detector, which need the frames too. A lost target has no label."""

import json
import re
import shutil
import tempfile
from pathlib import Path

from ultracker.jobs.formats.base import Job, Publish, Writer
from ultracker.jobs.rows import Step
from ultracker.media.jpeg import to_jpeg
from ultracker.media.workers import Background, cores

_QUALITY = 95
_FRAME = r"[\w-]+_[0-9]{6,}"


class _DatasetWriter(Writer):
    """Saves each frame as a JPEG file, on other threads."""

    needs_pictures = True

    def __init__(self, job: Job, images: Path) -> None:
        self._job, self._images, self._saving = job, images, Background(cores())
        # The clip's name comes first, so that the frames of several clips can share a folder.
        self._prefix = re.sub(r"[^\w-]+", "-", Path(job.name).stem)[:100] or "frame"
        images.mkdir(parents=True)

    def close(self) -> None:
        self._saving.close()

    def _name(self, index: int) -> str:
        return f"{self._prefix}_{index:06}"

    def _save(self, step: Step) -> None:
        path, image = self._images / f"{self._name(step.index)}.jpg", step.image
        assert image is not None
        self._saving.submit(lambda: path.write_bytes(to_jpeg(image, _QUALITY)))


class YoloWriter(_DatasetWriter):
    """Ultralytics' folder. Classes count from 0; a box is its centre and size, from 0 to 1."""

    def __init__(self, job: Job, path: Path) -> None:
        holds = re.compile(rf"data\.yaml|images/{_FRAME}\.jpg|labels/{_FRAME}\.txt")
        self._draft = job.draft(path, holds)
        super().__init__(job, self._draft.aside / "images")
        (self._draft.aside / "labels").mkdir()

    def write(self, step: Step) -> None:
        self._save(step)
        width, height = self._job.facts.size
        lines = (
            f"{self._job.class_of[row.target]} {(x + w / 2) / width:.6f}"
            f" {(y + h / 2) / height:.6f} {w / width:.6f} {h / height:.6f}\n"
            for row, (x, y, w, h) in self._job.visible(step)
        )
        (self._draft.aside / f"labels/{self._name(step.index)}.txt").write_text("".join(lines))

    def finish(self, publish: Publish, *, more: bool) -> None:
        self._saving.close()
        names = json.dumps(self._job.classes, ensure_ascii=False)  # JSON is YAML too
        text = f"train: images\nval: images\nnc: {len(self._job.classes)}\nnames: {names}\n"
        (self._draft.aside / "data.yaml").write_text(text, "utf-8")
        publish(self._draft)


class CocoWriter(_DatasetWriter):
    """`NAME.json` beside `NAME_frames/`. Pixels count from 0, and images and categories from 1."""

    def __init__(self, job: Job, path: Path) -> None:
        path = path if path.suffix.lower() == ".json" else path / "coco.json"
        self._draft = job.draft(path)
        self._frames = job.draft(path.parent / f"{path.stem}_frames", re.compile(rf"{_FRAME}\.jpg"))
        super().__init__(job, self._frames.aside)
        self.numbers = job.numbers(first=0)
        self._indices: list[int] = []
        self._annotations, self._count = tempfile.TemporaryFile("w+"), 0  # noqa: SIM115

    def write(self, step: Step) -> None:
        self._save(step)
        self._indices.append(step.index)
        for row, box in self._job.visible(step):
            self._count += 1
            annotation = {
                "id": self._count,
                "image_id": step.index + 1,
                "category_id": self._job.class_of[row.target] + 1,
                "bbox": [round(value, 3) for value in box],
                "area": round(box[2] * box[3], 3),
                "segmentation": [],
                "iscrowd": 0,
                "track_id": self.numbers[row.target],
                "score": round(row.confidence, 3),
            }
            self._annotations.write(",\n" * (self._count > 1) + json.dumps(annotation))

    def finish(self, publish: Publish, *, more: bool) -> None:
        self._saving.close()
        folder, (width, height) = publish(self._frames).name, self._job.facts.size
        head = {
            "info": {"description": f"Tracked by ultracker in {self._job.name}"},
            "licenses": [],
            "categories": [
                {"id": id, "name": name, "supercategory": ""}
                for id, name in enumerate(self._job.classes, 1)
            ],
            "images": [
                {
                    "id": index + 1,
                    "file_name": f"{folder}/{self._name(index)}.jpg",
                    "width": width,
                    "height": height,
                    "frame_id": index,
                }
                for index in self._indices
            ],
        }
        with self._draft.aside.open("w") as file:
            file.write(json.dumps(head).removesuffix("}") + ',\n"annotations": [\n')
            self._annotations.seek(0)
            shutil.copyfileobj(self._annotations, file)
            file.write("\n]}\n")
        publish(self._draft)

    def close(self) -> None:
        self._annotations.close()
        super().close()
