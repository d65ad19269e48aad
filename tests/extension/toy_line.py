"""A third product and an output, as another package would bring them. It edits nothing here."""

import json
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from inspector.contracts import codes
from inspector.contracts.messages import Event
from inspector.grading.feature_sets import FeatureSet
from inspector.grading.product import Measurement, Product, ProductSettings
from inspector.imaging import pixels
from inspector.line.events import Inspected
from inspector.line.process import Process
from inspector.runtime.service import Output
from inspector.stream.subscriber import Follower
from inspector_drivers.settings import FilePath, StrictSettings
from inspector_models.sensors import Sensor

codes.define(
    codes.Code(
        1000, "burnt", "The biscuit is burnt", "check the oven", codes.Trait.ALARM, "unfamiliar"
    )
)


class BiscuitSettings(ProductSettings):
    feature_sets: tuple[str, ...] = ("shade",)


class BoxSettings(StrictSettings):
    holds: int


class BiscuitFindings(BaseModel):
    darkest: int


@dataclass
class Biscuit(Measurement):
    grey: np.ndarray


def shade(biscuit):
    return {"shade": np.array([biscuit.grey.mean(), biscuit.grey.std()])}


class Packer(Process):
    packed = 0

    def handle(self, event):
        yield from super().handle(event)
        if isinstance(event, Inspected) and event.judgement.status == "ok":
            self.packed += 1
            if self.packed % self.line.settings.extension("box", BoxSettings).holds == 0:
                yield Event(kind="control", code="box_full", text="A box is full")


class Biscuits(Product):
    name = "biscuit"
    Settings = BiscuitSettings
    FEATURE_SETS = {"shade": FeatureSet("shade", [Sensor("shade", ("shade",))], shade)}  # noqa: RUF012
    LINE_SETTINGS = {"box": BoxSettings}  # noqa: RUF012
    PROCESS = Packer

    def find(self, image, context, white_level):
        return Biscuit({}, pixels.to_grey(image, white_level))

    def sample_image(self):
        return np.full((8, 8), 99, np.uint8)

    def check_picture(self, measurement, usual):
        return codes.of("burnt").reason() if measurement.grey.mean() < 30 else None

    def findings(self, measurement, judgement, grader, on_line):
        return BiscuitFindings(darkest=measurement.grey.min())


class TallySettings(StrictSettings):
    file: FilePath


def serve_tally(service):
    settings = service.config.output("tally", TallySettings)
    follower = Follower(service.orders.stream, ["decision"])
    with closing(follower), settings.file.open("a", buffering=1) as file:
        service.ready()
        while service.keep_running():
            for decision in follower.receive(0.1):
                print(json.dumps([decision["part"], decision["status"]]), file=file)


TALLY = Output(serve_tally, TallySettings)
