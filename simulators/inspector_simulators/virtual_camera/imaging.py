"""What the virtual camera sees, and how it puts that in a buffer."""

from functools import lru_cache

import numpy as np

from inspector_drivers.genicam import pixel_formats
from inspector_models.arrays import Array
from inspector_simulators import mill, sensor, stone
from inspector_simulators.virtual_camera.world import World

_STROBE_LINE = _STROBE_TIMER = 1  # The lamp is wired to Line1.
_NOMINAL_FLASH_US = 20.0


def flash_us(world: World) -> float | None:
    """Return how long the lamp shines within the exposure; None if it is not fired."""
    exposure, source = world.get("ExposureTime"), world.choice("LineSource", _STROBE_LINE)
    if world.choice("LineMode", _STROBE_LINE) != "Output" or source == "Off":
        return None
    start, length = 0.0, exposure
    if source == "Timer1Active":
        if world.choice("TimerTriggerSource", _STROBE_TIMER) != "ExposureStart":
            return None
        start, length = (
            world.get("TimerDelay", _STROBE_TIMER),
            world.get("TimerDuration", _STROBE_TIMER),
        )
    return min(max(exposure - start - world.get("SimulatedLampDelay"), 0), length)


@lru_cache(maxsize=2)
def pattern(height: int, width: int, bits: int, colour: bool) -> Array:
    """Return a fixed test picture: random grey levels, or one flat colour."""
    if colour:
        return np.tile(np.array([200, 120, 40]) << bits - 8, (height, width, 1)).astype(
            "u1" if bits == 8 else "<u2"
        )
    return (
        np.random.default_rng(0)
        .integers(0, 1 << bits, (height, width))
        .astype("u1" if bits == 8 else "<u2")
    )


def _scene(world: World, trigger: int, height: int, width: int) -> Array:
    rng, name = np.random.default_rng([world.seed, trigger, 2]), world.choice("SimulatedScene")
    steady, flash = world.choice("SimulatedLamp") == "Steady", flash_us(world) or 0.0
    light = 10 ** (world.get("Gain") / 20) * (1.0 if steady else flash / _NOMINAL_FLASH_US)
    if name == "Mill":
        count = mill.Mill.particles * height * width / (mill.Mill.height * mill.Mill.width)
        streak = _NOMINAL_FLASH_US if steady else flash
        stock = mill.Mill(
            world.get("SimulatedGap"),
            particles=count,
            width=width,
            height=height,
            light=light,
            strobe_us=streak,
        )
        return mill.render(stock, rng)[0]
    line = stone.StoneLine(width, height, light, empty=name == "Belt")
    if name == "White":
        return sensor.expose(
            np.full((height, width, 3), 235, np.float32), rng, light, line.vignetting, 0, 1
        )
    colour, veins = (
        str(rng.choice(list(kinds))) if (chosen := world.choice(node)) == "any" else chosen
        for node, kinds in (("SimulatedColour", stone.COLOURS), ("SimulatedVeins", stone.VEINS))
    )
    return stone.render(line, colour, veins, rng)[0]


def picture(world: World, trigger: int, kind: pixel_formats.PixelFormat) -> Array:
    """Return the frame of a trigger, grey or RGB, at the format's depth."""
    height, width, top, left = (
        int(world.get(name)) for name in ("Height", "Width", "OffsetY", "OffsetX")
    )
    colour = kind.layout != "Mono"
    if world.choice("SimulatedScene") == "Pattern":
        image = pattern(height, width, kind.bits, colour)
        if not colour:  # The first three pixels say which trigger this is.
            image[0, :3] = list(trigger.to_bytes(3, "little"))
        return image
    image = _scene(world, trigger, height + top, width + left)[top:, left:]
    if colour != (image.ndim == 3):
        image = np.dstack([image] * 3) if colour else image[..., 1]
    return image if kind.bits == 8 else np.rint(image * (kind.white_level / 255)).astype("<u2")


def rows_of(image: Array, kind: pixel_formats.PixelFormat) -> Array:
    """Return each row's bytes as the camera sends them."""
    if kind.layout.startswith("Bayer"):
        first, second = ("RGB".index(letter) for letter in kind.layout[-2:])
        channels = np.array([[first, second], [1, 2 - first] if second == 1 else [2 - second, 1]])
        ys, xs = np.indices(image.shape[:2])
        image = image[ys, xs, channels[ys % 2, xs % 2]]
    elif kind.layout == "BGR":
        image = image[..., ::-1]
    if kind.packing == "p":
        bits = (image[..., None] >> np.arange(kind.bits) & 1).astype(np.uint8)
        return np.packbits(bits.reshape(len(image), -1), axis=1, bitorder="little")
    if kind.packing == "Packed":
        low = kind.bits - 8
        even, odd = image[:, ::2], image[:, 1::2]
        shared = even & (1 << low) - 1 | (odd & (1 << low) - 1) << 4
        return np.dstack([even >> low, shared, odd >> low]).astype(np.uint8).reshape(len(image), -1)
    return np.ascontiguousarray(image).reshape(len(image), -1).view(np.uint8)
