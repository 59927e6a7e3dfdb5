"""Telling writing from the paper that it is on."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Floats = NDArray[np.float32]

FAINTEST = 0.02  # of the range from black to white
HAIRLINE = 0.1  # of full ink
BODY_SPREADS = 5.5  # from the middle of a line to its top
MIN_STROKES = 4  # in a line's height, so that a lone dash stays a dash


def flattened(grey: Floats, opacity: Floats) -> Floats:
    """A picture with transparency is either a cut-out piece of paper, or ink of any shade on nothing."""
    solid = opacity > opacity.max() / 2
    if not solid.any():
        return opacity
    shades = grey[solid]
    area = solid.any(axis=0).sum() * solid.any(axis=1).sum()
    if solid.all() or (len(shades) > 0.6 * area and np.ptp(shades) > FAINTEST):
        return opacity * grey + (1 - opacity) * np.float32(np.median(shades))
    return opacity


def ink_of(grey: Floats) -> Floats:
    """0 for paper, which is the median shade, and 1 for full ink, be it darker or lighter."""
    depth = grey - np.float32(np.median(grey))
    if (depth * depth * depth).sum() < 0:
        depth = -depth
    grain = -float(np.quantile(depth[depth <= 0], 0.32))  # a standard deviation, from the side without ink
    marks = depth[depth > max(FAINTEST, 6 * grain)]
    if not marks.size:
        return np.zeros_like(grey)
    full = float(np.quantile(marks, 0.9))
    paper = max(0.1 * full, 3 * grain)
    ink: Floats = np.clip((depth - paper) / (full - paper), 0, 1)
    return ink


def trimmed(ink: Floats) -> Floats:
    """The box around the writing, with its dots and without stray specks. Empty for blank paper."""
    dark = ink > HAIRLINE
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


def centred(ink: Floats) -> Floats:
    """With the body of the writing in the middle, and at much the same size whether or not any letter
    rises or hangs from it. Nothing is cut off."""
    rows, weights = np.arange(len(ink)) + 0.5, ink.sum(axis=1, dtype=np.float64) ** 2
    middle = np.average(rows, weights=weights)
    reach = BODY_SPREADS * np.average(np.abs(rows - middle), weights=weights)
    reach = max(reach, middle, len(ink) - middle)
    return np.pad(ink, ((round(reach - middle), round(reach + middle - len(ink))), (0, 0)))
