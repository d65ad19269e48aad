"""Open the camera that a line file names."""

from inspector.catalogue import PRODUCTS
from inspector.errors import UsageError
from inspector.line.config import CameraSettings, LineFile, ReplaySettings
from inspector_drivers.clock import Clock
from inspector_drivers.frames import Bookmark, Camera
from inspector_drivers.genicam.camera import GenicamCamera
from inspector_drivers.paced import replay_camera
from inspector_drivers.stored_frames import Unreadable, list_frames
from inspector_simulators.rig import Rig
from inspector_simulators.settings import SimulatorSettings
from inspector_simulators.world import World

_SLOWEST_RATE_HZ = 2
_SAME_SCALE = 0.002


def open_camera(
    settings: CameraSettings,
    product: str,
    clock: Clock,
    bookmark: Bookmark | None = None,
    world: World | None = None,
) -> Camera:
    """`product` and `world` are for a simulator: what it shows, and how others act on it."""
    bookmark = bookmark or Bookmark()
    if settings.kind == "genicam":
        return GenicamCamera(settings, clock, bookmark)
    if settings.kind == "simulator":
        return simulator_for(settings, product)(settings, world or World(), clock, bookmark)
    return _open_replay(settings, clock, bookmark)


def check_scale(settings: CameraSettings, um_per_px: float | None) -> None:
    """Refuse a line whose sizes would not be in the scale that its scan is cut to."""
    scan = settings.line_scan if settings.kind == "genicam" else None
    if scan and um_per_px and abs(um_per_px / scan.um_per_px - 1) > _SAME_SCALE:
        raise UsageError(
            f"camera.line_scan.um_per_px is {scan.um_per_px:g}, and the model or the calibration "
            f"has {um_per_px:g}"
        )


def simulator_for(settings: SimulatorSettings, product: str) -> type[Rig]:
    name = settings.product or product
    if not (simulator := PRODUCTS[name].SIMULATOR):
        raise UsageError(f"there is no simulator for {name}; use a replay or a GenICam camera")
    return simulator


def world_of(config: LineFile) -> World | None:
    """Return the surroundings of a line's simulator, which any process may act on."""
    return (
        World(config.state_dir / "simulator.state") if config.camera.kind == "simulator" else None
    )


def steady_period_s(settings: CameraSettings) -> float | None:
    """Return the time between frames; None where they come whenever a part does."""
    if settings.kind == "genicam" and (settings.trigger == "line" or settings.line_scan):
        return None
    return 1 / (settings.rate_hz or _SLOWEST_RATE_HZ)


def _open_replay(settings: ReplaySettings, clock: Clock, bookmark: Bookmark) -> Camera:
    if not settings.path.exists():
        raise UsageError(f"camera.path: {settings.path} does not exist")
    stored = list(list_frames([settings.path]))
    if not stored:
        raise UsageError(f"camera.path: {settings.path}: it has no frames")
    if len(stored) == 1 and isinstance(stored[0], Unreadable):
        raise UsageError(f"camera.path: {settings.path}: {stored[0].problem}")
    return replay_camera(stored, settings.rate_hz, settings.loop, clock, bookmark)
