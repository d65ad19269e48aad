"""Arguments and options that several commands share."""

import re
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option


class Polarity(StrEnum):
    BRIGHT = "bright"
    DARK = "dark"


class Diameter(StrEnum):
    AREA = "area"
    FERET = "feret"


class Method(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"
    LVQ = "lvq"


BOX = "LEFT,TOP,WIDTH,HEIGHT"

Product = Annotated[
    str,
    Argument(metavar="PRODUCT", parser=str.lower, help="granular, slab, or a package's own."),
]
Paths = Annotated[list[Path], Argument(metavar="PATH...", help="Images, folders or recordings.")]
Data = Annotated[
    Path, Argument(metavar="DATA", help="A folder for each class, labelled recordings, or a CSV.")
]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A folder that `train` wrote.")]
LineFile = Annotated[Path, Argument(metavar="LINE.toml", help="The line file; `init` prints one.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines and nothing else.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Seconds = Annotated[float | None, Option(min=0, help="Stop after this long.")]
Particles = Annotated[
    Polarity | None, Option(case_sensitive=False, help="Against the background. Found if left out.")
]
Threshold = Annotated[
    int | None, Option(help="A fixed grey level, 0 to 255 at any bit depth. Found if left out.")
]
Region = Annotated[str | None, Option(metavar=BOX, help="Measure only this part, in pixels.")]
FillsFrame = Annotated[
    bool, Option("--fills-frame", help="All of each picture is stone, with no belt in view.")
]
Mask = Annotated[
    Path | None, Option(metavar="FILE", help="A picture that is white where frames are measured.")
]
WhiteLevel = Annotated[
    int | None, Option(min=255, max=65535, help="The value of white in 16-bit files, such as 4095.")
]
Overlay = Annotated[
    Path | None, Option(metavar="DIR", help="Write each picture, with what was found drawn on it.")
]
UmPerPx = Annotated[float | None, Option(help="The scale, for sizes in µm.")]
FeatureSets = Annotated[
    list[str] | None, Option("--features", metavar="SET", help="A feature set; repeatable.")
]
CalibrationFile = Annotated[Path | None, Option(help="The camera's file from `calibrate`.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Do the frames on this trusted Dask cluster.")
]
DiameterKind = Annotated[
    Diameter,
    Option(case_sensitive=False, help="Area-equivalent, or minimum Feret as sieves see it."),
]
Topics = Annotated[list[str] | None, Option("--topic", help="Only this topic; repeatable.")]


def moment(text: str | None) -> float | None:
    """Read a number of seconds, or an ISO time as seconds since 1970."""
    if text is None:
        return None
    try:
        if re.fullmatch(r"\d{1,12}(\.\d*)?", text):
            return float(text)
        return datetime.fromisoformat(text).timestamp()
    except ValueError as error:
        raise BadParameter(f"'{text}' is no time; write it like 2027-03-01T06:00") from error
