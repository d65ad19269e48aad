"""Whether as much product is in view as the model can judge."""

import math

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.grading.product import FEED, MADE_UP_FEED, Ranges

CODES = ("feed_high", "feed_low")
_LOWEST, _HIGHEST = 0.44, 3.3  # Half and three times the feed of training, with a margin.
_SIGMAS = 3.0


def count_of(quality: dict[str, float], usual: Ranges) -> float:
    """Return a frame's feed, in the terms in which its model knows the feed of training."""
    return quality[FEED if FEED in usual else "amount"]


def fault(count: float, frames: int, usual: Ranges) -> Reason | None:
    """Judge the mean count of so many frames."""
    low, high = usual.get(FEED, usual["amount"])
    trained = (low + high) / 2
    if MADE_UP_FEED in usual:
        low, high = min(low, _LOWEST * trained), max(high, _HIGHEST * trained)
    if count > high + _SIGMAS * math.sqrt(high / frames):
        code = codes.of("feed_high")
    elif count < low - _SIGMAS * math.sqrt(low / frames):
        code = codes.of("feed_low")
    else:
        return None
    return code.reason(
        f"The feed is {count / max(trained, 1):.2g} times that of training; {code.check}"
    )
