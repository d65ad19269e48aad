"""The models that a line can switch between, and what it remembers across a restart."""

import json
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from inspector.calibration import Calibration, read_calibration
from inspector.errors import UsageError
from inspector.grading.grader import Grader, load
from inspector.line.config import LineConfig, read_line_file
from inspector.line.core import Line
from inspector.products.granular.sizes import Sizing
from inspector.text import write_atomically
from inspector_drivers.registers import Status


class Loaded(NamedTuple):
    grader: Grader
    sizing: Sizing
    path: Path


def numbered_models(config: LineConfig) -> dict[int, Path]:
    """Return the models by number. Unless it is listed, `model` takes the lowest free one."""
    if config.model in config.models.values():
        return dict(config.models)
    return {
        min(set(range(1, len(config.models) + 2)) - set(config.models)): config.model
    } | config.models


def load_for(config: LineConfig, path: Path) -> Loaded:
    calibration = read_calibration(config.calibration) if config.calibration else None
    grader, sizes = load(path, calibration), config.sizes
    trained = grader.model.settings
    if sizes.um_per_px and (
        conflict := Calibration(um_per_px=sizes.um_per_px).conflict("granular", trained)
    ):
        raise UsageError(f"the model in {path} does not fit sizes.um_per_px: {conflict}")
    um_per_px = sizes.um_per_px or trained["um_per_px"]
    if sizes.sieves_um and not um_per_px:
        raise UsageError("sizes.sieves_um needs a scale: calibrate, or set sizes.um_per_px")
    sieving = calibration.sieving.model_dump() if calibration and calibration.sieving else {}
    if sizes.diameter and sieving.setdefault("diameter", sizes.diameter) != sizes.diameter:
        raise UsageError(
            f"sizes.diameter is {sizes.diameter}, and the lab's correction is for "
            f"{sieving['diameter']}"
        )
    return Loaded(grader, Sizing(um_per_px, sieves_um=sizes.sieves_um, **sieving), path)


class Memory:
    """The operator's hold and choice of model. The choice lapses when the line file's changes."""

    def __init__(self, config: LineConfig) -> None:
        self._path = config.state_dir / "operator.json"
        kept: dict[str, Any] = {}
        if self._path.exists():
            try:
                kept = dict(json.loads(self._path.read_bytes()))
            except (ValueError, TypeError) as error:
                raise UsageError(
                    f"{self._path} is damaged; delete it to forget the hold and the chosen model"
                ) from error
        self.held = bool(kept.get("held"))
        chosen = Path(str(kept.get("model")))
        lasts = kept.get("file_model") == str(config.model) and chosen in config.models.values()
        self.file_model, self.model = config.model, chosen if lasts else config.model
        self._lock = threading.Lock()

    def save(self) -> None:
        """Write in the background: a sync can take longer than many frames."""
        threading.Thread(target=self._write).start()

    def _write(self) -> None:
        with self._lock, suppress(OSError):  # The journal reports a full disk.
            kept = {"held": self.held, "model": str(self.model), "file_model": str(self.file_model)}
            write_atomically(self._path, json.dumps(kept).encode())


class Shelf:
    """Loads in a thread, and switches between two frames."""

    def __init__(
        self, config: LineConfig, line_file: Path, line: Line, loaded: Loaded, memory: Memory
    ) -> None:
        self._config, self._line_file, self._line, self._memory = config, line_file, line, memory
        self.current = loaded
        self.previous: Loaded | None = None
        self.paths = numbered_models(config)
        self._loading: Future[tuple[Loaded, LineConfig]] | None = None
        self._next: tuple[int | None] | None = None
        self._refused = False

    @property
    def number(self) -> int:
        return next((number for number, path in self.paths.items() if path == self.current.path), 0)

    @property
    def flags(self) -> Status:
        loading = Status.MODEL_LOADING if self._loading or self._next else Status(0)
        return loading | Status.MODEL_REFUSED if self._refused else loading

    def select(self, number: int | None) -> None:
        """Begin to load a model by its number; with None, whatever the line file now says."""
        self._next, self._refused = (number,), False

    def roll_back(self) -> None:
        if not self.previous:
            raise UsageError("there is no earlier model to go back to")
        self._use(self.previous)

    def tick(self) -> None:
        if self._loading and self._loading.done():
            loading, self._loading = self._loading, None
            try:
                loaded, config = loading.result()
                self._use(loaded, config)
            except (ValueError, OSError) as error:
                self._refused = True
                self._line.alarms.set(
                    "model_refused", f"The new model was refused, and the old one stays: {error}"
                )
        if self._next and not self._loading:
            (number,), self._next, self._loading = self._next, None, Future()
            threading.Thread(target=self._load, args=(self._loading, number), daemon=True).start()

    def _load(self, future: Future[tuple[Loaded, LineConfig]], number: int | None) -> None:
        try:
            config, path = self._config, self.paths.get(number or 0)
            if number is None:
                fresh = read_line_file(self._line_file)
                path = self.current.path if fresh.model == config.model else fresh.model
                config = config.model_copy(
                    update={k: getattr(fresh, k) for k in ("model", "models", "calibration")}
                )
            if path is None:
                raise UsageError(f"the line file has no model {number}")
            loaded = load_for(config, path)
            if loaded.grader.product.name != self._line.grader.product.name:
                raise UsageError(f"{path} is a model for {loaded.grader.product.name}")
            loaded.grader.warm_up()
            future.set_result((loaded, config))
        except Exception as error:  # A user's feature may raise anything.
            future.set_exception(UsageError(str(error)))

    def _use(self, loaded: Loaded, config: LineConfig | None = None) -> None:
        self._line.switch(loaded.grader, loaded.sizing)
        if config:
            self._config, self.paths = config, numbered_models(config)
        if loaded.grader.model.id != self.current.grader.model.id:
            self.previous = self.current
        self.current, self._refused = loaded, False
        self._memory.file_model, self._memory.model = self._config.model, loaded.path
        self._memory.save()
        self._line.alarms.set("model_refused", None)
        self._line.tell(
            "model", "switched", f"Model {loaded.path.name} is in use", number=self.number
        )
