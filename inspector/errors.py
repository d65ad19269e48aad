"""Errors that a user can put right. The commands print them without a traceback."""

import sys


class UsageError(ValueError):
    """A wrong option, line file or data set."""


class FeatureVersionError(UsageError):
    """A model was trained with another version of a feature than this process has imported."""

    def __init__(self, feature: str, trained: int, imported: int) -> None:
        super().__init__(feature, trained, imported)
        self._trained = f"the model was trained with version {trained} of the feature '{feature}'"
        self._imported = imported

    def __str__(self) -> str:
        return (
            f"{self._trained}, and version {self._imported} is installed; "
            "train it again, or install the other"
        )

    @property
    def on_a_running_line(self) -> str:
        """What is installed may have changed since the line imported it."""
        return (
            f"{self._trained}, and the line started with version {self._imported}; "
            "restart the line to load changed feature code"
        )


class ImageError(ValueError):
    """An image that cannot be measured."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code


def need_linux() -> None:
    if sys.platform != "linux":
        raise UsageError("a line and its camera run on Linux only")
