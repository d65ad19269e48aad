"""Read a model for a line, with the line's calibration and its way of giving sizes."""

from pathlib import Path

from inspector.calibration import Calibration, Sizing, read_calibration
from inspector.errors import FeatureVersionError, UsageError
from inspector.grading.grader import Grader, load
from inspector.line.config import ModelChoices, SizeSettings
from inspector.line.events import LoadedModel, ModelRefused
from inspector.line.requests import LoadModel
from inspector.runtime.line_file import read_line_file


def load_model(path: Path, choices: ModelChoices, sizes: SizeSettings) -> LoadedModel:
    calibration = read_calibration(choices.calibration) if choices.calibration else None
    grader = load(path, calibration)
    grader.sizing = _sizing(grader, calibration or Calibration(), sizes, path)
    scale_is_given = bool(sizes.um_per_px or (calibration and calibration.um_per_px))
    return LoadedModel(grader, path, choices, scale_is_given)


def answer(request: LoadModel, line_file: Path, sizes: SizeSettings) -> LoadedModel | ModelRefused:
    """Do what a running line asks. This takes too long for its loop."""
    path, choices = request.path, request.choices
    try:
        if request.reread:
            choices = read_line_file(line_file).model_choices
            if choices.model != request.choices.model:
                path = choices.model
        loaded = load_model(path, choices, sizes)
        loaded.grader.warm_up_pooling()
    except FeatureVersionError as error:
        return ModelRefused(error.on_a_running_line)
    except Exception as error:  # Whatever a model's packages raise, the line goes on.
        return ModelRefused(str(error))
    return loaded


def _sizing(grader: Grader, calibration: Calibration, sizes: SizeSettings, path: Path) -> Sizing:
    trained = grader.product.settings.um_per_px
    if conflict := Calibration(um_per_px=sizes.um_per_px).scale_conflict(trained):
        raise UsageError(f"the model in {path} does not fit sizes.um_per_px: {conflict}")
    um_per_px = sizes.um_per_px or trained
    if sizes.sieves_um and not um_per_px:
        raise UsageError("sizes.sieves_um needs a scale: calibrate, or set sizes.um_per_px")
    if not (lab := calibration.sieving):
        return Sizing(um_per_px, sizes.diameter or "area", sizes.sieves_um)
    if sizes.diameter not in (None, lab.diameter):
        raise UsageError(
            f"sizes.diameter is {sizes.diameter}, and the lab's correction is for {lab.diameter}"
        )
    return Sizing(um_per_px, lab.diameter, sizes.sieves_um, lab.factor, lab.exponent)
