"""The Python interface, on one core, beside other libraries."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

import inspector
from inspector.grading.grader import Grader
from inspector.imaging import pixels
from inspector_simulators import stone
from inspector_simulators.mill import Mill, render
from tests.benchmarks import common, peers
from tests.benchmarks.common import milliseconds, table
from tests.shapes import as_bytes, disc, lit


def _frames():
    rng = np.random.default_rng(21)

    def mill(**settings):
        return render(Mill(**common.MEGAPIXEL_MILL | settings), rng)[0]

    usual = mill()
    return {
        "640×512, 120 particles": mill(width=640, height=512, um_per_px=30),
        "1280×1024, 120": usual,
        "1279×1021, 120": mill(width=1279, height=1021),
        "1280×1024, 16 bits": usual.astype(np.uint16) * 257,
        "1280×1024, RGB": np.dstack([usual] * 3),
        "1280×1024, 1,200 (crowded)": mill(particles=1200),
        "1280×1024, noise alone": as_bytes(rng.normal(50, 15, usual.shape)),
        "1280×1024, one huge particle": lit(disc(480, size=usual.shape)) + mill(particles=0),
        "4048×3238, 1,200": mill(width=4048, height=3238, particles=1200),
    }


def granular(scratch):
    model = inspector.load(common.megapixel_model(scratch))
    fixed = {"particles": "bright", "threshold": 80, "white_level": 65535}
    ours = [
        inspector.Granular(inspector.Granular.PAPER_SETS, **fixed).measure,
        inspector.Granular(**fixed).measure,
        inspector.Granular().measure,
        model.inspect,
    ]
    rows = []
    with common.one_core():
        for name, frame in _frames().items():
            others = [
                milliseconds(
                    lambda image, peer=peer: peer(pixels.to_grey(image, 65535), 80), frame, 0.3
                )
                for peer in (
                    peers.granular_opencv,
                    peers.granular_diplib,
                    peers.granular_scikit_image,
                )
            ]
            times = [milliseconds(call, frame) for call in ours]
            rows.append(
                [
                    name,
                    *(f"{ms:.2f}" for ms in times),
                    *(f"{ms:.0f} ({ms / times[0]:.0f}×)" for ms in others),
                ]
            )
    return table(
        [
            "Frame",
            "The paper's 21",
            "Default sets",
            "Unaided",
            "`inspect()`",
            "OpenCV",
            "DIPlib",
            "scikit-image",
        ],
        rows,
    )


def _slab(width, height):
    image = stone.render(stone.StoneLine(1024, 1024), "beige", "strong", np.random.default_rng(22))[
        0
    ]
    return cv2.resize(image[200:-200, 200:-200], (width, height), interpolation=cv2.INTER_CUBIC)


def _lenient(folder):
    """Return a model that refuses no view, light or focus, so that whole decisions are timed."""
    model = inspector.load(folder).model
    model.settings["standards"]["formats"]["may_be_cut"] = True
    settings = model.settings | {"on_belt": False, "light": {}}
    usual = model.usual | dict.fromkeys(("sharpness", "edge_sharpness", "brightness"), (0, 0))
    return Grader(replace(model, settings=settings, usual=usual))


def slab(scratch):
    model, morphology, rows = (
        _lenient(common.slab_model(scratch)),
        inspector.Slab(["morphology"]),
        [],
    )
    on_belt = stone.render(
        stone.StoneLine(1024, 1024), "beige", "strong", np.random.default_rng(22)
    )[0]
    images = {
        "401×701": _slab(401, 701),
        "1024×1024": _slab(1024, 1024),
        "1024×1024, on a belt": on_belt,
        "1024×1024, 16 bits": on_belt.astype(np.uint16) * 257,
        "1024×1024, noise alone": np.random.default_rng(23).integers(
            0, 256, (1024, 1024, 3), np.uint8
        ),
        "3240×3240": _slab(3240, 3240),
    }
    with common.one_core():
        for index, (name, image) in enumerate(images.items()):
            assert model.inspect(image)["defects"], name
            times = [
                milliseconds(call, image, 1)
                for call in (morphology.measure, inspector.Slab().measure, model.inspect)
            ]
            others = map(
                partial(milliseconds, image=image, budget_s=0.1),
                (
                    peers.slab_opencv_tuned,
                    peers.slab_opencv,
                    peers.slab_diplib,
                    peers.slab_scikit_image,
                ),
            )
            shown = (
                [f"{ms:.0f} ({ms / times[0]:.1f}×)" for ms in others] if index < 2 else ["–"] * 4
            )
            rows.append([name, *(f"{ms:.1f}" for ms in times), *shown])
    return table(
        [
            "Slab",
            "594 values",
            "Default sets",
            "`inspect()`",
            "OpenCV, tuned",
            "OpenCV",
            "DIPlib",
            "scikit-image",
        ],
        rows,
    )


def large_slabs(scratch):
    model, rows = common.slab_model(scratch), []
    for side in (3536, 5000, 7072):
        path = scratch / "large.ppm"
        image = stone.render(
            stone.StoneLine(1024, 1024), "beige", "strong", np.random.default_rng(22)
        )[0]
        cv2.imwrite(str(path), cv2.resize(image[..., ::-1], (side, side)))
        seconds, memory = common.timed("classify", model, path)
        image, grader = cv2.resize(image, (side, side)), inspector.load(model)
        both = milliseconds(grader.inspect, image, 1)
        with common.one_core():
            one = milliseconds(grader.inspect, image, 1)
        rows.append(
            [f"{side**2 / 1e6:.1f}", f"{one:.0f}", f"{both:.0f}", f"{seconds:.1f}", f"{memory:.0f}"]
        )
    return table(
        [
            "Megapixels",
            "`inspect()`, one core, ms",
            "Two cores, ms",
            "`classify`, s",
            "Its peak memory, MB",
        ],
        rows,
    )
