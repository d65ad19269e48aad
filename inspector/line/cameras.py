"""Open the camera that a line file names."""

from inspector.errors import UsageError
from inspector.line import config
from inspector_drivers.clock import Clock
from inspector_drivers.frames import Camera
from inspector_drivers.genicam.camera import GenicamCamera
from inspector_drivers.paced import replay_camera
from inspector_drivers.shots import Unreadable, list_shots
from inspector_simulators.rig import MillRig, SlabRig


def open_camera(settings: config.Camera, product: str, clock: Clock) -> Camera:
    if settings.kind == "genicam":
        return GenicamCamera(settings, clock)
    if settings.kind == "simulator":
        if (settings.product or product) == "slab":
            return SlabRig(clock, settings.seed, settings.rate_hz)
        return MillRig(clock, settings.seed, settings.rate_hz, settings.gap_mm, settings.hardness)
    if not settings.path.exists():
        raise UsageError(f"camera.path: {settings.path} does not exist")
    shots = list(list_shots([settings.path]))
    if not shots or (len(shots) == 1 and isinstance(shots[0], Unreadable)):
        raise UsageError(
            f"camera.path: {settings.path}: "
            f"{shots[0].read(0).problem if shots else 'it has no frames'}"
        )
    return replay_camera(shots, settings.rate_hz, settings.loop, clock)


def steady_period_s(settings: config.Camera) -> float | None:
    """Return the time between frames; None where they come whenever a part does."""
    if settings.kind == "genicam" and settings.trigger == "line":
        return None
    return 1 / (settings.rate_hz or 2)
