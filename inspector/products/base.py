"""What the graders need from a product."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np

from inspector_models.arrays import Array
from inspector_models.sensors import Sensor

Ranges = Mapping[str, tuple[float, float]]
"""The lowest and highest usual value of each figure of image quality, from the training set."""


class Fault(NamedTuple):
    """Why a frame gets no class."""

    status: Literal["no_product", "bad_image", "unfamiliar"]
    code: str
    text: str
    features: tuple[str, ...] = ()


@dataclass
class Measurement:
    features: dict[str, Array]

    @property
    def empty(self) -> bool:
        """Whether the frame shows nothing that can be graded."""
        raise NotImplementedError

    @property
    def quality(self) -> dict[str, float]:
        """Figures that describe the picture, such as its sharpness, and not the product.

        `amount` is how much product is in view: the particles, or one slab.
        """
        raise NotImplementedError


class Product(Protocol):
    """Turns an image into named features. Stateless, so threads may share one."""

    name: ClassVar[str]
    PAPER_SETS: ClassVar[tuple[str, ...]]
    feature_sets: Sequence[str]
    white_level: int | None

    @property
    def unchecked(self) -> list[str]:
        """The features that come from users' code, and so may not be finite."""

    def settings(self) -> dict[str, Any]:
        """Return the constructor's arguments, as a model stores them."""

    def frozen_on(self, images: Sequence[Array], white_level: int | None) -> Self:
        """Return a copy in which whatever was left to be found is fixed by these images."""

    def sample_image(self) -> Array:
        """Return a small image that takes every kernel to measure."""

    def disturbed(self, image: Array, rng: np.random.Generator) -> Array:
        """Return an 8-bit image as a sound camera might see it on another day."""

    def sensors(self, method: str = "default") -> list[Sensor]:
        """Return how the features are grouped, one group a table."""

    def measure(
        self, image: Array, *, white_level: int | None = None, dirt: Array | None = None
    ) -> Measurement:
        """Measure an image. `white_level` is the pixel format's; `dirt` has boxes to ignore."""

    def diagnose(self, measurement: Any, usual: Ranges, dirt: Array | None = None) -> Fault | None:
        """Compare the picture with those of the training set."""
