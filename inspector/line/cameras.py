"""Open the camera that a line file names."""

from inspector.errors import UsageError
from inspector.line import config
from inspector_drivers.clock import Clock
from inspector_drivers.frames import Camera
from inspector_drivers.genicam.camera import GenicamCamera
from inspector_drivers.paced import replay_camera
from inspector_drivers.stored_frames import Unreadable, list_frames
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
    stored_frames = list(list_frames([settings.path]))
    if not stored_frames or (len(stored_frames) == 1 and isinstance(stored_frames[0], Unreadable)):
        raise UsageError(
            f"camera.path: {settings.path}: "
            f"{stored_frames[0].read(0).problem if stored_frames else 'it has no frames'}"
        )
    return replay_camera(stored_frames, settings.rate_hz, settings.loop, clock)


def steady_period_s(settings: config.Camera) -> float | None:
    """Return the time between frames; None where they come whenever a part does."""
    if settings.kind == "genicam" and settings.trigger == "line":
        return None
    return 1 / (settings.rate_hz or 2)
