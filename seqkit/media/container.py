"""Audio and video files through FFmpeg, which may read the one file and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from seqkit.errors import UserError
from seqkit.media.files import CUT_SHORT, is_cut, opened

MAX_FRAME_PIXELS = 40_000_000  # 8K has 33 million
# FFmpeg goes by content, not by name, and would follow a playlist to other files and hosts.
ONLY_THE_FILE = {"format_whitelist": "wav,flac,mp3,ogg,mov,avi,matroska", "protocol_whitelist": "none"}
FORMATS = {"audio": "WAV, FLAC, MP3, Ogg or M4A", "video": "MP4, MOV, AVI, MKV or WebM"}


@contextmanager
def demuxing(path: Path | str, kind: str) -> Iterator[InputContainer]:
    """Whatever FFmpeg refuses inside the block becomes a `UserError`."""
    with opened(path) as file:
        if is_cut(file):
            raise UserError(CUT_SHORT, str(path))
        file.seek(0)
        try:
            with av.open(
                file,
                "r",
                container_options=dict(ONLY_THE_FILE),
                options={"max_pixels": str(MAX_FRAME_PIXELS)},  # opening decodes a frame or two
                metadata_errors="replace",
            ) as container:
                yield container
        except (av.FFmpegError, OSError, ValueError) as error:
            problem = (
                f"the file is damaged, or is not {kind} in {FORMATS[kind]}. Save it again, or leave it out."
            )
            raise UserError(problem, str(path)) from error
