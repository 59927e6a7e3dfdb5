"""Which files are media, and whether the libraries that read them are installed."""

from importlib.util import find_spec
from typing import Literal

from seqkit.errors import UserError

Kind = Literal["audio", "image", "video"]

EXTENSIONS: dict[str, Kind] = {
    **dict.fromkeys((".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a"), "audio"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"), "image"),
    **dict.fromkeys((".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"), "video"),
}
LIBRARIES = ("av", "PIL", "safetensors", "huggingface_hub")


def require_extra() -> None:
    if not all(map(find_spec, LIBRARIES)):
        raise UserError(
            "audio, images and video need the media extra. "
            "In seqkit's folder, run: pip install -c constraints.txt '.[media]'"
        )
