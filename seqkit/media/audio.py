"""Sound as log-mel frames that depend on neither its format nor its loudness."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from seqkit.errors import UserError
from seqkit.media.container import demuxing
from seqkit.media.files import CUT_SHORT, is_part_of_mp3_frame

Floats = NDArray[np.float32]

BANDS = 40
FRAMES_PER_SECOND = 100
WINDOW_SECONDS = 0.025
LOWEST_HZ, HIGHEST_HZ = 60, 7_600
CLEAN_SHARE = 0.85  # of the spectrum; resamplers and encoders roll off above it
RANGE_DB = 60
QUIETEST_PEAK_DB = -45  # from a full-scale tone; a quieter clip is raised no further
LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
MAX_SECONDS = 3_600
BLOCK_SAMPLES = 1 << 17


def rate_of(path: Path | str) -> int:
    with demuxing(path, "audio") as container:
        return _sound(container, path).rate


def log_mel(path: Path | str, rate: int) -> Floats:
    """(frames, BANDS), from 0 for silence to 1 for the clip's peak. There is at least one frame."""
    with demuxing(path, "audio") as container:
        blocks = _windows(_samples(container, path, rate), rate)
        power = np.concatenate([_band_power(windows, rate) for windows in blocks])
    floor = max(power.max(), 10 ** (QUIETEST_PEAK_DB / 10)) / 10 ** (RANGE_DB / 10)
    levels = np.log10(np.maximum(power / floor, 1)) * (10 / RANGE_DB)
    return np.asarray(np.minimum(levels, 1), np.float32)


def _sound(container: InputContainer, path: Path | str) -> av.AudioStream:
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        raise UserError("the file has no sound that can be read. Replace it, or leave it out.", str(path))
    stream = container.streams.audio[0]
    if not LOWEST_RATE <= stream.rate <= HIGHEST_RATE:
        expected = f"{LOWEST_RATE:,} to {HIGHEST_RATE:,}"
        problem = f"the file has {stream.rate:,} samples a second, not {expected}. It may be damaged."
        raise UserError(problem, str(path))
    return stream


def _samples(container: InputContainer, path: Path | str, rate: int) -> Iterator[Floats]:
    """The mean of the channels, a piece at a time."""
    stream = _sound(container, path)
    stream.codec_context.thread_count = 1
    promised = float((stream.duration or 0) * (stream.time_base or 0))
    # Long pieces, since the Python around each holds up the other threads.
    resampler, seconds = av.AudioResampler("flt", rate=rate, frame_size=rate), 0.0
    for frame in chain(_frames(container, stream, path), [None]):  # None drains the resampler
        seconds += frame.samples / frame.rate if frame else 0
        if max(promised, seconds) > MAX_SECONDS:
            raise UserError("the sound lasts over an hour. Cut it into shorter clips.", str(path))
        for piece in resampler.resample(frame):
            samples = piece.to_ndarray().reshape(piece.samples, -1)
            if not (np.abs(samples) < 1e12).all():
                raise UserError("the sound has samples that are not finite. Save it again.", str(path))
            yield samples.mean(axis=1, dtype=np.float32)
    # These two state no size in bytes. An MP3's length is a guess unless a header also gives its start.
    is_exact = container.format.name == "flac" or (container.format.name == "mp3" and stream.start_time)
    if is_exact and seconds < promised - 2_304 / stream.rate:  # an encoder pads by up to two frames
        raise UserError(CUT_SHORT, str(path))


def _frames(container: InputContainer, stream: av.AudioStream, path: Path | str) -> Iterator[av.AudioFrame]:
    last = None
    for packet in container.demux(stream):
        last = packet if packet.size else last
        yield from packet.decode()
    if container.format.name == "mp3" and last is not None and is_part_of_mp3_frame(bytes(last)):
        raise UserError(CUT_SHORT, str(path))


def _windows(pieces: Iterable[Floats], rate: int) -> Iterator[Floats]:
    """Blocks of (frames, width), so that a long clip's samples are never all in memory."""
    width = round(WINDOW_SECONDS * rate)
    held, first_sample, first_frame, count = [np.zeros(0, np.float32)], 0, 0, 0
    for piece in chain(pieces, [None]):
        if piece is not None:
            held.append(piece)
            count += len(piece)
            if count - first_sample < BLOCK_SAMPLES:
                continue
        samples = np.concatenate(held)
        if count < width:
            samples, count = np.pad(samples, (0, width - count)), width
        frames = np.arange(first_frame, (count - width) * FRAMES_PER_SECOND // rate + 2)
        starts = frames * rate // FRAMES_PER_SECOND - first_sample  # the last is of the next block
        yield samples[starts[:-1, None] + np.arange(width)]
        held, first_sample, first_frame = [samples[starts[-1] :]], first_sample + starts[-1], frames[-1]


def _band_power(windows: Floats, rate: int) -> Floats:
    taper, filters = _analysis(rate, windows.shape[1])
    centred = windows - windows.mean(axis=1, keepdims=True)
    spectrum = np.fft.rfft(centred * taper, 2 * (len(filters) - 1))
    return np.asarray((spectrum.real**2 + spectrum.imag**2) @ filters, np.float32)


@cache
def _analysis(rate: int, width: int) -> tuple[Floats, Floats]:
    """A Hann taper, and triangular filters (bins, BANDS) in which a full-scale tone has a power of 1."""
    taper, points = np.hanning(width), 1 << width.bit_length()
    ends = np.array([LOWEST_HZ, min(HIGHEST_HZ, CLEAN_SHARE * rate / 2)])
    edges = np.geomspace(ends[0] + 700, ends[1] + 700, BANDS + 2) - 700  # evenly spaced in mels
    hertz = np.fft.rfftfreq(points, 1 / rate)
    filters = np.stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)], 1)
    return taper.astype(np.float32), (filters * 4 / (points * (taper**2).sum())).astype(np.float32)
