"""Build the parts of a line from its file."""

from inspector.errors import UsageError
from inspector.grading.grader import Grader
from inspector.line import config
from inspector.products.granular.sizes import Sizing
from inspector_drivers.clock import Clock
from inspector_drivers.frames import Camera
from inspector_drivers.paced import PacedCamera, replay_camera
from inspector_drivers.shots import Unreadable, list_shots
from inspector_simulators.scenes import make_scene


def open_camera(settings: config.Camera, product: str, clock: Clock) -> Camera:
    if settings.kind == "simulator":
        scene = make_scene(product, settings.seed, settings.gap_mm)
        scene.frame(0)  # Compiles its kernels.
        return PacedCamera(scene.frame, settings.rate_hz or scene.rate_hz, clock)
    if not settings.path.exists():
        raise UsageError(f"camera.path: {settings.path} does not exist")
    shots = list(list_shots([settings.path]))
    if len(shots) == 1 and isinstance(shots[0], Unreadable):
        raise UsageError(f"camera.path: {settings.path}: {shots[0].problem}")
    return replay_camera(shots, settings.rate_hz, settings.loop, clock)


def sizing_for(settings: config.Sizes, grader: Grader) -> Sizing:
    um_per_px = settings.um_per_px or grader.model.settings.get("um_per_px")
    if settings.sieves_um and not um_per_px:
        raise UsageError("sizes.sieves_um needs a scale: set sizes.um_per_px")
    return Sizing(**settings.model_dump() | {"um_per_px": um_per_px})
