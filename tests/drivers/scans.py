"""Cut a simulated belt of slabs, without a camera between."""

import numpy as np

from inspector_drivers.frames import Span
from inspector_drivers.genicam.settings import LineScan
from inspector_drivers.line_scan.cutter import Cutter

VIEW_MM = 1600


def scan_of(belt, **changes):
    um_per_px = 1000 * VIEW_MM / belt.width
    um_per_line = um_per_px * belt.line_pitch
    usual = {"um_per_px": um_per_px, "um_per_line": um_per_line, "encoder": "Encoder0"}
    return LineScan(**usual | {"strip_lines": 8} | changes)


def cut(belt, scan, slabs, is_lost=lambda strip: False, first_line=0):
    """Yield each slab's cut and its picture. The time is the number of the line."""
    cutter, lines = Cutter(scan, 255), scan.strip_lines
    room = np.empty((cutter.most_rows(belt.width), belt.width, 3), np.uint8)
    end = int(belt.slab(slabs).front / belt.line_pitch) + lines
    for first in range(first_line, end, lines):
        during = Span(first, first + lines)
        if is_lost(first // lines):
            cuts = cutter.lose(lines, during)
        else:
            is_present = belt.is_covered(first + lines + scan.lines(scan.presence_lead_mm))
            cuts = cutter.add(belt.lines(first, lines), during, is_present)
        for each in cuts:
            yield each, None if each.problem else room[: cutter.draw(each, room)]
