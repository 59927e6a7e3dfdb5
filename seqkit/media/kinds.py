"""The file extensions of audio, images and video."""

from typing import Literal

Kind = Literal["audio", "image", "video"]

EXTENSIONS: dict[str, Kind] = {
    **dict.fromkeys((".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a"), "audio"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"), "image"),
    **dict.fromkeys((".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"), "video"),
}
