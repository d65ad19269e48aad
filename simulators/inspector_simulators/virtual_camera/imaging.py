"""What the virtual camera sees, and how it puts that in a buffer."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from inspector_drivers.genicam import pixel_formats
from inspector_models.arrays import Array
from inspector_simulators import mill, sensor, stone
from inspector_simulators.slab_belt import SlabBelt
from inspector_simulators.virtual_camera.world import World

_STROBE_LINE = 1  # The lamp is wired to Line1.
_STROBE_TIMER = 1
_NOMINAL_FLASH_US = 20.0


def flash_us(world: World) -> float | None:
    """Return how long the lamp shines within the exposure; None if it is not fired."""
    exposure = world.get("ExposureTime")
    source = world.choice("LineSource", _STROBE_LINE)
    if world.choice("LineMode", _STROBE_LINE) != "Output" or source == "Off":
        return None
    start = 0.0
    length = exposure
    if source == "Timer1Active":
        if world.choice("TimerTriggerSource", _STROBE_TIMER) != "ExposureStart":
            return None
        start = world.get("TimerDelay", _STROBE_TIMER)
        length = world.get("TimerDuration", _STROBE_TIMER)
    return min(max(exposure - start - world.get("SimulatedLampDelay"), 0), length)


@lru_cache(maxsize=2)
def pattern(height: int, width: int, bits: int, colour: bool) -> Array:
    """Return a fixed test picture: random grey levels, or one flat colour."""
    dtype = "u1" if bits == 8 else "<u2"
    if colour:
        rgb = np.array([200, 120, 40]) << (bits - 8)
        return np.tile(rgb, (height, width, 1)).astype(dtype)
    return np.random.default_rng(0).integers(0, 1 << bits, (height, width)).astype(dtype)


def _chosen_or_any(world: World, node: str, kinds: Iterable[str], rng: np.random.Generator) -> str:
    chosen = world.choice(node)
    return str(rng.choice(list(kinds))) if chosen == "any" else chosen


def is_scan(world: World) -> bool:
    return world.choice("SimulatedScene").endswith("Scan")


_belt = lru_cache(maxsize=1)(SlabBelt)


def belt_of(world: World) -> SlabBelt:
    colour, veins = (world.choice(node) for node in ("SimulatedColour", "SimulatedVeins"))
    return _belt(
        int(world.get("Width")),
        world.get("SimulatedLinePitch"),
        SlabBelt.colour if colour == "any" else colour,
        SlabBelt.veins if veins == "any" else veins,
        seed=world.seed,
    )


def is_at_barrier(world: World, trigger: int) -> bool:
    line = trigger * world.get("Height") + world.get("SimulatedBarrierLead")
    return is_scan(world) and belt_of(world).is_covered(line)


def _strip(world: World, trigger: int, height: int, width: int) -> Array:
    first = max(trigger - 1, 0) * height
    if world.choice("SimulatedScene") == "WhiteScan":
        return belt_of(world).exposed(np.full((height, width, 3), 225, np.uint8), first)
    return belt_of(world).lines(first, height)


def _scene(world: World, trigger: int, height: int, width: int) -> Array:
    rng = np.random.default_rng([world.seed, trigger, 2])
    name = world.choice("SimulatedScene")
    steady = world.choice("SimulatedLamp") == "Steady"
    lit_us = _NOMINAL_FLASH_US if steady else flash_us(world) or 0.0
    light = 10 ** (world.get("Gain") / 20) * (lit_us / _NOMINAL_FLASH_US)
    if name == "Mill":
        count = mill.Mill.particles * height * width / (mill.Mill.height * mill.Mill.width)
        stock = mill.Mill(
            world.get("SimulatedGap"),
            particles=count,
            width=width,
            height=height,
            light=light,
            strobe_us=lit_us,
        )
        return mill.render(stock, rng)[0]
    line = stone.StoneLine(width, height, light, empty=name == "Belt")
    if name == "White":
        white = np.full((height, width, 3), 235, np.float32)
        return sensor.expose(white, rng, light, line.vignetting, 0, 1)
    colour = _chosen_or_any(world, "SimulatedColour", stone.COLOURS, rng)
    veins = _chosen_or_any(world, "SimulatedVeins", stone.VEINS, rng)
    return stone.render(line, colour, veins, rng)[0]


def picture(world: World, trigger: int, kind: pixel_formats.PixelFormat) -> Array:
    """Return the frame of a trigger, grey or RGB, at the format's depth."""
    height = int(world.get("Height"))
    width = int(world.get("Width"))
    top = int(world.get("OffsetY"))
    left = int(world.get("OffsetX"))
    colour = kind.layout != "Mono"
    if world.choice("SimulatedScene") == "Pattern":
        image = pattern(height, width, kind.bits, colour)
        if not colour:  # The first three pixels say which trigger this is.
            image[0, :3] = list(trigger.to_bytes(3, "little"))
        return image
    if is_scan(world):
        image = _strip(world, trigger, height, width)
    else:
        image = _scene(world, trigger, height + top, width + left)[top:, left:]
    if colour and image.ndim == 2:
        image = np.dstack([image] * 3)
    elif not colour and image.ndim == 3:
        image = image[..., 1]
    return image if kind.bits == 8 else np.rint(image * (kind.white_level / 255)).astype("<u2")


def rows_of(image: Array, kind: pixel_formats.PixelFormat) -> Array:
    """Return each row's bytes as the camera sends them."""
    if kind.layout.startswith("Bayer"):
        first, second = ("RGB".index(letter) for letter in kind.layout[-2:])
        second_row = [1, 2 - first] if second == 1 else [2 - second, 1]
        channels = np.array([[first, second], second_row])
        ys, xs = np.indices(image.shape[:2])
        image = image[ys, xs, channels[ys % 2, xs % 2]]
    elif kind.layout == "BGR":
        image = image[..., ::-1]
    if kind.packing == "p":
        bits = (image[..., None] >> np.arange(kind.bits) & 1).astype(np.uint8)
        return np.packbits(bits.reshape(len(image), -1), axis=1, bitorder="little")
    if kind.packing == "Packed":
        low = kind.bits - 8
        low_mask = (1 << low) - 1
        even = image[:, ::2]
        odd = image[:, 1::2]
        shared = (even & low_mask) | ((odd & low_mask) << 4)
        return np.dstack([even >> low, shared, odd >> low]).astype(np.uint8).reshape(len(image), -1)
    return np.ascontiguousarray(image).reshape(len(image), -1).view(np.uint8)
