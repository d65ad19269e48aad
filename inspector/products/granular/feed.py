"""Whether as much product is in view as the model can judge."""

import math
from typing import NamedTuple

import numpy as np

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.grading.product import FEED, MADE_UP_FEED, Ranges
from inspector_models.store import Model

CODES = ("feed_high", "feed_low")
_LOWEST, _HIGHEST = 0.44, 3.3  # Half and three times the feed of training, with a margin.
_SIGMAS = 3.0
_LENGTH = "grain_length_px"
_APART = 0.25  # Of the range of a class's frames: classes that differ by less have one size.


class Feed(NamedTuple):
    """Counts of grains in view."""

    grains: float
    trained: float
    low: float
    high: float
    """`low` and `high` bound what the model can judge."""
    length_px: float


def of_frame(quality: dict[str, float], usual: Ranges) -> Feed:
    """Return a frame's feed, in the terms in which its model knows the feed of training."""
    name = FEED if FEED in usual else "amount"
    low, high = usual[name]
    trained = (low + high) / 2
    if MADE_UP_FEED in usual:
        low, high = min(low, _LOWEST * trained), max(high, _HIGHEST * trained)
    return Feed(quality[name], trained, low, high, quality[_LENGTH])


def class_reference(usual: Ranges) -> list[float]:
    return [*usual[_LENGTH], *usual[FEED]]


def for_its_size(feed: Feed, model: Model) -> Feed:
    """Narrow the bounds to those at which product of this size was trained.

    A model that cannot make up for the feed takes it for a sign of the class, where each class was
    trained at another. Its reading then follows the feed, and the grains' length does not.
    """
    references = model.references.get(model.grades[0].name)
    if MADE_UP_FEED in model.usual or not references:
        return feed
    shortest, longest, lows, highs = np.array(sorted(references)).T
    lengths = (shortest + longest) / 2
    if np.diff(lengths).min() < _APART * (longest - shortest).mean():
        return feed
    low, high = (float(np.interp(feed.length_px, lengths, ends)) for ends in (lows, highs))
    return feed._replace(trained=(low + high) / 2, low=low, high=high)


def fault(feed: Feed, frames: int) -> Reason | None:
    """Judge the mean feed of so many frames."""
    if feed.grains > feed.high + _SIGMAS * math.sqrt(feed.high / frames):
        code = codes.of("feed_high")
    elif feed.grains < feed.low - _SIGMAS * math.sqrt(feed.low / frames):
        code = codes.of("feed_low")
    else:
        return None
    ratio = feed.grains / max(feed.trained, 1)
    return code.reason(f"The feed is {ratio:.2g} times that of training; {code.check}")
