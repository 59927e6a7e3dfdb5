"""A few frames, evenly spread over a clip."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from seqkit.errors import UserError
from seqkit.media.container import MAX_FRAME_PIXELS, demuxing

SEEK_SECONDS = 2  # over a shorter gap it is faster to decode on
BRIGHT_SHARE, BRIGHT_LEVEL = 0.1, 150  # the gain brings this share of a dark clip's values to this level
MAX_GAIN = 20
NO_PICTURE = "the file has no video that can be read. Replace it, or leave it out."


def frames(path: Path | str, count: int, size: int) -> NDArray[np.uint8]:
    """(count, size, size, 3): what shows in the middle of each of `count` equal parts of the clip."""
    with demuxing(path, "video") as container:
        stream = _track(container, path)
        if stream.duration:
            return _sampled(container, path, stream.start_time or 0, stream.duration, count, size)
        start, duration = _measured(container, stream)
    with demuxing(path, "video") as container:
        return _sampled(container, path, start, duration, count, size)


def _track(container: InputContainer, path: Path | str) -> av.VideoStream:
    moving = (
        stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition
    )
    stream = next(moving, None)
    if stream is None or stream.codec_context is None:
        raise UserError(NO_PICTURE, str(path))
    if not 0 < stream.width * stream.height <= MAX_FRAME_PIXELS:  # FFmpeg gives 0 for a size it refused
        problem = f"the frames are damaged, or have over {MAX_FRAME_PIXELS:,} pixels. Scale the video down."
        raise UserError(problem, str(path))
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}  # the size may change midway
    return stream


def _measured(container: InputContainer, stream: av.VideoStream) -> tuple[int, int]:
    """Start and duration from the packets, undecoded. MKV and WebM state at most the longest track's."""
    start, end = None, 0
    for packet in container.demux(stream):
        if packet.pts is not None:
            start = packet.pts if start is None else min(start, packet.pts)
            end = max(end, packet.pts + (packet.duration or 0))
    return start or 0, end - (start or 0)


def _sampled(
    container: InputContainer, path: Path | str, start: int, duration: int, count: int, size: int
) -> NDArray[np.uint8]:
    times = [start + duration * (2 * part + 1) // (2 * count) for part in range(count)]
    scaler, pictures = VideoReformatter(), []
    for frame in _showing(container, _track(container, path), start, times):
        if frame is None:
            raise UserError(NO_PICTURE, str(path))
        # 16 bits keep the shades that scaling finds between a dark clip's few levels.
        small = scaler.reformat(frame, size, size, "rgb48le", interpolation="AREA", threads=1)
        pictures.append(np.rot90(small.to_ndarray(), round(frame.rotation / 90)))
    return _brightened(np.stack(pictures).astype(np.float32) / 257)


def _showing(
    container: InputContainer, stream: av.VideoStream, start: int, times: list[int]
) -> Iterator[av.VideoFrame | None]:
    """The frame on screen at each time, in the stream's own ticks."""
    decoded = container.decode(stream)
    shown = coming = next(decoded, None)
    now, longest_walk = start, float(SEEK_SECONDS / (stream.time_base or 1))
    for time in times:
        if coming is not None and time - now > longest_walk:
            container.seek(time, stream=stream)
            decoded = container.decode(stream)
            coming = next(decoded, None)
            if coming is not None:
                shown, now = coming, _time_of(coming, time)
                longest_walk = max(longest_walk, time - now)  # rare key frames make seeking a loss
        while coming is not None and now <= time:
            shown, coming = coming, next(decoded, None)
            if coming is not None:
                now = _time_of(coming, now + (shown.duration or 1))
        yield shown


def _time_of(frame: av.VideoFrame, otherwise: int) -> int:
    return otherwise if frame.pts is None else frame.pts


def _brightened(pixels: NDArray[np.floating]) -> NDArray[np.uint8]:
    """One gain for the clip, so that a change of light within it still shows."""
    bright = float(np.quantile(pixels[:, ::2, ::2], 1 - BRIGHT_SHARE))
    gain = max(1, BRIGHT_LEVEL / max(bright, BRIGHT_LEVEL / MAX_GAIN))
    return np.ascontiguousarray(np.minimum(pixels * gain, 255).round(), np.uint8)
