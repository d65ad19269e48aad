"""The same kind of work with other libraries. They are no reference for values."""

import cv2
import diplib as dip
import numpy as np
from skimage import feature, measure, morphology

SIDES = range(3, 23, 2)


def _classes(grey, mask):
    """Return 0 for background and four even classes of grey."""
    edges = np.searchsorted(
        np.cumsum(np.bincount(grey[mask], minlength=256)), mask.sum() * np.array([0.25, 0.5, 0.75])
    )
    return (1 + np.searchsorted(edges, np.arange(256))).astype(np.uint8)[grey] * mask


def granular_opencv(grey, threshold):
    """Without run lengths, in the peer's favour, as with the two below."""
    mask = (grey > threshold).astype(np.uint8)
    found = []
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        hull, box = cv2.convexHull(contour), np.s_[y : y + height, x : x + width]
        found.append(
            (
                cv2.moments(contour),
                cv2.arcLength(contour, True),
                cv2.contourArea(hull),
                cv2.minAreaRect(hull),
            )
        )
        found.append(cv2.calcHist([grey[box]], [0], mask[box], [16], [0, 256]))
    classes = _classes(grey, mask > 0)
    for pair in (
        (classes[:, :-1], classes[:, 1:]),
        (classes[1:, :-1], classes[:-1, 1:]),
        (classes[1:], classes[:-1]),
    ):
        found.append(cv2.calcHist(pair, [0, 1], None, [5, 5], [0, 5, 0, 5]))
    return found, [
        cv2.countNonZero(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)))
        for side in SIDES
    ]


def granular_scikit_image(grey, threshold):
    mask = grey > threshold
    names = (
        "area",
        "perimeter_crofton",
        "area_convex",
        "inertia_tensor_eigvals",
        "intensity_mean",
        "intensity_std",
    )
    return (
        measure.regionprops_table(measure.label(mask), grey, names),
        feature.graycomatrix(_classes(grey, mask), [1], [0, np.pi / 4, np.pi / 2], 5),
        [
            morphology.opening(
                mask, morphology.footprint_rectangle((side, side), decomposition="separable")
            ).sum()
            for side in SIDES
        ],
    )


def granular_diplib(grey, threshold):
    dip.SetNumberOfThreads(1)
    image = dip.Image(grey)
    mask = image > threshold
    names = ["Size", "Perimeter", "ConvexArea", "ConvexPerimeter", "Inertia", "Feret", "Statistics"]
    return (
        dip.MeasurementTool.Measure(dip.Label(mask, connectivity=2), image, names),
        [dip.Count(dip.Opening(mask, dip.SE(side, "rectangular"))) for side in SIDES],
    )


def _hexagon(size):
    ys, xs = np.indices((2 * size + 1,) * 2) - size
    return abs(xs + ys) <= size


def _filtered(rgb, opening, closing):
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    images = (
        np.asarray(each(grey, _hexagon(size)))
        for size in range(1, 31)
        for each in (opening, closing)
    )
    return [cv2.calcHist([image], [0], None, [256], [0, 256]) for image in images]


def slab_opencv(rgb):
    def by(operation):
        return lambda grey, hexagon: cv2.morphologyEx(grey, operation, hexagon.astype(np.uint8))

    return _filtered(rgb, by(cv2.MORPH_OPEN), by(cv2.MORPH_CLOSE))


def slab_opencv_tuned(rgb):
    """Reuse each erosion, and dilate by a square and a doubling diagonal; borders are cropped."""
    grey, step, found = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), _hexagon(1).astype(np.uint8), []
    for eroded in (grey, ~grey):
        for length in range(2, 32):
            eroded = cv2.erode(eroded, step)
            opened, covered = cv2.dilate(eroded, np.ones((length, length), np.uint8)), 1
            while shift := min(covered, length - covered):
                opened = cv2.max(opened[shift:, :-shift], opened[:-shift, shift:])
                covered += shift
            found.append(cv2.calcHist([opened], [0], None, [256], [0, 256]))
    return found


def slab_diplib(rgb):
    dip.SetNumberOfThreads(1)
    return _filtered(
        rgb, lambda g, h: dip.Opening(g, dip.Image(h)), lambda g, h: dip.Closing(g, dip.Image(h))
    )


def slab_scikit_image(rgb):
    def repeated(operation):  # The hexagon of size 1, so many times: its fastest form.
        return lambda grey, hexagon: operation(grey, [(_hexagon(1), len(hexagon) // 2)])

    return _filtered(rgb, repeated(morphology.opening), repeated(morphology.closing))
