"""Notice a camera that gives a picture again."""

from collections import deque
from typing import NamedTuple

from inspector.line.events import Inspected

_REMEMBERED = 64


class _Seen(NamedTuple):
    fingerprint: int
    model_id: str
    evidence: int


class RepeatedPictures:
    def __init__(self) -> None:
        self._recent: deque[_Seen] = deque(maxlen=_REMEMBERED)

    def is_repeat(self, event: Inspected, model_id: str, *, may_loop: bool) -> bool:
        """A camera may cycle through its old buffers; only a replay `may_loop`, and not stand."""
        if event.fingerprint is None:
            return False
        evidence = event.judgement.evidence
        seen = _Seen(
            event.fingerprint, model_id, hash(evidence[0].vector.tobytes()) if evidence else 0
        )
        earlier = [self._recent[-1]] if may_loop and self._recent else self._recent
        # The fingerprint samples some rows; the evidence sees what lies between them.
        repeat = any(
            other == seen or (other.fingerprint == seen.fingerprint and other.model_id != model_id)
            for other in earlier
        )
        self._recent.append(seen)
        return repeat and bool(evidence)  # Frames without product may be alike, and have a reason.
