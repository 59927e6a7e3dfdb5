"""Binarization: separating the ink of a text line from its paper, then cropping and centring it."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Floats = NDArray[np.float32]

MIN_CONTRAST = 0.02  # of the range from black to white
INK_THRESHOLD = 0.1  # of full ink
BODY_SPREADS = 5.5  # from the middle of a line to its top
MIN_STROKES = 4  # in a line's height, so that a lone dash stays a dash


def flatten_alpha(grey: Floats, opacity: Floats) -> Floats:
    """Removes the alpha channel. The image is either a cut-out piece of paper, or ink on transparency."""
    solid = opacity > opacity.max() / 2
    if not solid.any():
        return opacity
    shades = grey[solid]
    area = solid.any(axis=0).sum() * solid.any(axis=1).sum()
    if solid.all() or (len(shades) > 0.6 * area and np.ptp(shades) > MIN_CONTRAST):
        return opacity * grey + (1 - opacity) * np.float32(np.median(shades))
    return opacity


def extract_ink(grey: Floats) -> Floats:
    """Returns 0 for paper, which is the median shade, and 1 for full ink, whether darker or lighter."""
    depth = grey - np.float32(np.median(grey))
    if (depth * depth * depth).sum() < 0:
        depth = -depth
    noise = -float(np.quantile(depth[depth <= 0], 0.32))  # a standard deviation, from the side without ink
    marks = depth[depth > max(MIN_CONTRAST, 6 * noise)]
    if not marks.size:
        return np.zeros_like(grey)
    full = float(np.quantile(marks, 0.9))
    paper = max(0.1 * full, 3 * noise)
    ink: Floats = np.clip((depth - paper) / (full - paper), 0, 1)
    return ink


def crop_to_ink(ink: Floats) -> Floats:
    """Crops to the writing, with its dots and without stray specks. Blank paper gives an empty array."""
    dark = ink > INK_THRESHOLD
    labels, count = ndimage.label(dark, np.ones((3, 3)))
    if not count:
        return ink[:0, :0]
    boxes = [(y.start, y.stop, x.start, x.stop) for y, x in ndimage.find_objects(labels)]
    top, bottom, left, right = np.array(boxes).T
    areas = np.bincount(labels[dark])[1:]
    letter = np.quantile(bottom - top, 0.5, weights=areas, method="inverted_cdf")
    padded = np.pad(dark, 1)
    stroke = 2 * areas.sum() / (np.diff(padded, axis=0).sum() + np.diff(padded, axis=1).sum())
    large = np.maximum(bottom - top, right - left) >= 0.4 * letter
    near = (bottom > top[large].min() - 0.5 * letter) & (top < bottom[large].max() + 0.5 * letter)
    near &= (right > left[large].min() - 1.5 * letter) & (left < right[large].max() + 1.5 * letter)
    kept = large | (near & (areas >= 0.4 * stroke**2))  # a dot is as wide as the pen
    box = ink[top[kept].min() : bottom[kept].max(), left[kept].min() : right[kept].max()]
    margin = max(0, round((MIN_STROKES * stroke - len(box)) / 2))
    return np.pad(box, ((margin, margin), (0, 0)))


def centre_line(ink: Floats) -> Floats:
    """Pads the line to centre its letters' bodies, and to even out their size. Nothing is cropped.

    The size then barely depends on whether the line has ascenders or descenders.
    """
    rows, weights = np.arange(len(ink)) + 0.5, ink.sum(axis=1, dtype=np.float64) ** 2
    middle = np.average(rows, weights=weights)
    radius = BODY_SPREADS * np.average(np.abs(rows - middle), weights=weights)
    radius = max(radius, middle, len(ink) - middle)
    return np.pad(ink, ((round(radius - middle), round(radius + middle - len(ink))), (0, 0)))
