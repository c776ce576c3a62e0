"""Finding TRACA's pretrained backbone: in a folder, or on the Hugging Face hub."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ultracker.model.errors import InputError

FILE = "model.safetensors"


def find_backbone(name: str) -> Path:
    """The model's file. The hub is contacted only if this machine has never fetched it."""
    folder = Path(name).expanduser()
    if folder.exists() or folder.is_absolute() or name.startswith("."):
        if not (folder / FILE).is_file():
            raise InputError(f"compression.backbone is {name}, which is not a folder with {FILE}.")
        return folder / FILE
    if not find_spec("huggingface_hub"):
        raise InputError(
            f"Fetching {name} needs the traca extra: pip install '.[traca]' in the checkout. Or"
            f" pass --set backbone=FOLDER, for a folder that holds its {FILE}."
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        with suppress(FileNotFoundError):
            return Path(hf_hub_download(name, FILE, local_files_only=True))
        return Path(hf_hub_download(name, FILE))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} is not a folder, and could not be fetched from the Hugging Face hub:"
            f" {str(error).strip().splitlines()[0]}"
        ) from None
