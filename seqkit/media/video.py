"""Sampling a few evenly spaced frames from a video."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from seqkit.errors import UserError
from seqkit.media.container import MAX_FRAME_PIXELS, open_container

SEEK_SECONDS = 2  # over a shorter gap, decoding is faster than seeking
BRIGHT_SHARE, BRIGHT_LEVEL = 0.1, 150  # the gain brings this share of a dark clip's values to this level
MAX_GAIN = 20
NO_VIDEO = "the file has no video that can be read. Replace it, or leave it out."


def frames(path: Path | str, count: int, size: int) -> NDArray[np.uint8]:
    """Returns (count, size, size, 3): the middle frame of each of `count` equal parts of the clip."""
    with open_container(path, "video") as container:
        stream = _video_stream(container, path)
        if stream.duration:
            return _sample_frames(container, path, stream.start_time or 0, stream.duration, count, size)
        start, duration = _measure_duration(container, stream)
    with open_container(path, "video") as container:
        return _sample_frames(container, path, start, duration, count, size)


def _video_stream(container: InputContainer, path: Path | str) -> av.VideoStream:
    videos = (
        stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition
    )
    stream = next(videos, None)
    if stream is None or stream.codec_context is None:
        raise UserError(NO_VIDEO, str(path))
    if not 0 < stream.width * stream.height <= MAX_FRAME_PIXELS:  # FFmpeg gives 0 for a size it refused
        problem = f"the frames are damaged, or have over {MAX_FRAME_PIXELS:,} pixels. Scale the video down."
        raise UserError(problem, str(path))
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}  # the size may change midway
    return stream


def _measure_duration(container: InputContainer, stream: av.VideoStream) -> tuple[int, int]:
    """Returns start and duration from undecoded packets. MKV and WebM state at most the longest track's."""
    start, end = None, 0
    for packet in container.demux(stream):
        if packet.pts is not None:
            start = packet.pts if start is None else min(start, packet.pts)
            end = max(end, packet.pts + (packet.duration or 0))
    return start or 0, end - (start or 0)


def _sample_frames(
    container: InputContainer, path: Path | str, start: int, duration: int, count: int, size: int
) -> NDArray[np.uint8]:
    times = [start + duration * (2 * part + 1) // (2 * count) for part in range(count)]
    scaler, images = VideoReformatter(), []
    for frame in _frames_at(container, _video_stream(container, path), start, times):
        if frame is None:
            raise UserError(NO_VIDEO, str(path))
        # 16 bits keep the shades that scaling finds between a dark clip's few levels.
        small = scaler.reformat(frame, size, size, "rgb48le", interpolation="AREA", threads=1)
        images.append(np.rot90(small.to_ndarray(), round(frame.rotation / 90)))
    return _brighten(np.stack(images).astype(np.float32) / 257)


def _frames_at(
    container: InputContainer, stream: av.VideoStream, start: int, times: list[int]
) -> Iterator[av.VideoFrame | None]:
    """Yields the frame on screen at each time, which is in the stream's time base."""
    decoded = container.decode(stream)
    current = upcoming = next(decoded, None)
    now, max_gap = start, float(SEEK_SECONDS / (stream.time_base or 1))
    for time in times:
        if upcoming is not None and time - now > max_gap:
            container.seek(time, stream=stream)
            decoded = container.decode(stream)
            upcoming = next(decoded, None)
            if upcoming is not None:
                current, now = upcoming, _time_of(upcoming, time)
                max_gap = max(max_gap, time - now)  # with rare key frames, seeking is slower
        while upcoming is not None and now <= time:
            current, upcoming = upcoming, next(decoded, None)
            if upcoming is not None:
                now = _time_of(upcoming, now + (current.duration or 1))
        yield current


def _time_of(frame: av.VideoFrame, default: int) -> int:
    return default if frame.pts is None else frame.pts


def _brighten(pixels: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Brightens a dark clip by one gain for all frames, so that a change of light within it still shows."""
    bright = float(np.quantile(pixels[:, ::2, ::2], 1 - BRIGHT_SHARE))
    gain = max(1, BRIGHT_LEVEL / max(bright, BRIGHT_LEVEL / MAX_GAIN))
    return np.ascontiguousarray(np.minimum(pixels * gain, 255).round(), np.uint8)
