"""Errors that a user can put right. The commands print them without a traceback."""


class UsageError(ValueError):
    """A wrong option, line file or data set."""


class ImageError(ValueError):
    """An image that cannot be measured."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code
