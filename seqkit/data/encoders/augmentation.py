"""Varying audio and line images in training, so that a few hours or pages teach as much as many."""

from itertools import pairwise

import numpy as np

from seqkit.data.spans import Array, Spans

MAX_STRETCH = 1.2
PIECE = 40  # steps that are bent as one


def augment(inputs: Spans, ink: bool, random: np.random.Generator) -> Spans:
    """Each example is a picture of steps by features, in which 0 is silence or paper."""
    spans = zip(inputs.starts, inputs.lengths, strict=True)
    pictures = [inputs.values[start : start + length] for start, length in spans]
    pictures = [_masked(_warped(one, ink, random), ink, random) if len(one) else one for one in pictures]
    return Spans.packed(np.concatenate(pictures), np.array([len(picture) for picture in pictures]))


def _warped(picture: Array, ink: bool, random: np.random.Generator) -> Array:
    """Faster or slower, and higher or lower. Writing also leans, and wavers along its line."""
    from PIL import Image

    steps, features = picture.shape
    length = max(round(steps * random.uniform(0.85, MAX_STRETCH)), 1)
    edges = np.linspace(0, length, -(-length // PIECE) + 1).round().astype(int)
    times = edges * steps / length + np.pad(random.normal(0, 2, len(edges) - 2), 1)
    lean = random.normal(0, 0.08) * features * ink
    bounds = random.normal((0, 1), 0.05 if ink else 0.02) + random.normal(0, 0.02 * ink, (len(edges), 2))
    corners = [
        (low, time - lean, high, time + lean)
        for time, (low, high) in zip(times, bounds * features, strict=True)
    ]
    mesh = [
        ((0, begin, features, end), (*first[:2], *second, *first[2:]))
        for (begin, end), (first, second) in zip(pairwise(edges.tolist()), pairwise(corners), strict=True)
    ]
    image = Image.fromarray(picture).transform(
        (features, length), Image.Transform.MESH, mesh, Image.Resampling.BILINEAR
    )
    warped = np.array(image)
    if ink:  # thinner or thicker strokes
        return np.asarray(warped ** np.float32(np.exp(random.normal(0, 0.3))))
    tilt = np.linspace(
        random.normal(0, 0.06), random.normal(0, 0.06), features, dtype=np.float32
    )  # another microphone
    return np.asarray(np.maximum(warped + tilt * (warped > 0), 0))


def _masked(picture: Array, ink: bool, random: np.random.Generator) -> Array:
    steps, features = picture.shape
    for begin in random.integers(steps, size=random.poisson(steps / 50)):
        picture[begin : begin + random.integers(4 if ink else 6)] = 0
    if not ink:
        begin = random.integers(features)
        picture[:, begin : begin + random.integers(7)] = picture.mean()
    return picture
