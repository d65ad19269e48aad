"""Hold a graded slab to the model's standards and the factory's limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inspector.contracts import codes, messages
from inspector.contracts.messages import Reason
from inspector.grading.grader import Grader, Judgement
from inspector.products.slab import colour, defect_finder, findings, formats
from inspector.products.slab.findings import SlabFindings, Units
from inspector.products.slab.measurement import SlabMeasurement
from inspector.products.slab.settings import Limits
from inspector.products.slab.standards import Standards
from inspector.products.slab.stones import ASPECTS, UsualStones
from inspector_models.arrays import Array
from inspector_models.grade import Evidence

_BREAKS = {
    "pieces": "The slab is in pieces",
    "corner": "A corner is missing",
    "edge": "A part of an edge is missing",
    "dent": "A part of its outline is missing",
}
_TINTS = np.array([(1, 0, -1), (-1, 0, 1), (0, 1, 0), (0, -1, 0)])
_SLIGHT = 0.0015
_NOMINAL_TOLERANCE = 0.01  # Of a listed size, unless the factory gives one.


@dataclass
class Verdict:
    slab: SlabMeasurement
    evidence: Sequence[Evidence]
    grader: Grader
    standards: Standards | None
    limits: Limits

    def judgement(self) -> Judgement:
        shade = findings.colour_of(self.slab, self.grader.model)
        marks = self._defects()
        reason = (
            self._break()
            or self._wrong_size()
            or self._changed_source()
            or self._other_stone("colour")  # The marks of another stone are no defects.
            or _surface_reason(marks)
            or self._other_stone("texture")
            or self._off_colour(shade)
            or self._light_in_doubt()
        )
        judgement = self.grader.conclude(self.evidence, reason, self.limits.confidence)
        judgement.findings = SlabFindings(
            colour=shade,
            shape=findings.shape_of(self.slab, self._units),
            defects=marks,
            light=findings.light_of(self.slab),
        )
        return judgement

    @cached_property
    def _units(self) -> Units:
        return Units(self.grader.sizing.um_per_px)

    @cached_property
    def _stones(self) -> UsualStones | None:
        return self.standards.stones if self.standards else None

    @cached_property
    def _chosen(self) -> tuple[str, int, str]:
        """The grade that names the stone, and the number and name of its most probable class."""
        place = self._stones.grade if self._stones else 0
        grade = self.grader.model.grades[place]
        number = int(self.evidence[place].log_probabilities.argmax())
        return grade.name, number, grade.classes[number]

    @cached_property
    def _flaws(self) -> list[str]:
        if not self.standards:
            return []
        flaws = formats.flaws_of(self.slab.figure, self.slab.outline.pieces)
        return self.standards.formats.flaws_beyond(flaws)

    def _defects(self) -> messages.Defects | None:
        if not self.standards:
            return None
        usual, seen = self.standards.marks, self.slab.surface
        classes = np.exp(self.evidence[self.standards.stones.grade].log_probabilities)
        classes = np.nan_to_num(classes)  # A network that failed is named by the grader.
        sensitivity = self.limits.defect_sensitivity
        score = sensitivity * float(usual.score(seen.peaks, classes))
        found = []
        if score > 1:
            found = defect_finder.locate(seen, sensitivity * usual.score_map(seen, classes))
        return findings.defects_of(self.slab, score, found, self._units)

    def _break(self) -> Reason | None:
        text = next((text for name, text in _BREAKS.items() if name in self._flaws), None)
        return codes.of("broken").reason(text) if text else None

    def _wrong_size(self) -> Reason | None:
        figure = self.slab.figure
        if not figure or figure.is_cut:
            return None
        if "skew" in self._flaws:
            return codes.of("out_of_size").reason(f"It is {figure.skew_deg:.1f}° out of square")
        size = formats.size_of(figure)
        if self._has_its_size(size):
            return None
        length, width = size * self._units.a_pixel
        text = f"{length:.1f} × {width:.1f} {self._units.name} is no size of this line"
        return codes.of("out_of_size").reason(text)

    def _has_its_size(self, size_px: Array) -> bool:
        usual = self.standards.formats if self.standards else None
        tolerance, mm = self.limits.size_tolerance_mm, self._units.a_pixel
        if self.limits.sizes_mm:
            nominal = np.sort(self.limits.sizes_mm)[:, ::-1]
        elif usual and usual.sizes and tolerance:
            nominal = mm * usual.nominal(size_px)[None]
        else:
            return not usual or usual.fits(size_px)
        within = np.abs(mm * size_px - nominal) <= (tolerance or _NOMINAL_TOLERANCE * nominal)
        return bool(within.all(axis=1).any())

    def _other_stone(self, aspect: str) -> Reason | None:
        if not self._stones:
            return None
        _, number, name = self._chosen
        values = self.slab.aspects[ASPECTS.index(aspect)]
        if getattr(self._stones, aspect).distances(values)[number] <= 1:
            return None
        text = f"The stone's {aspect} is beyond the spread of {name}"
        return Reason(code="unfamiliar", text=text, features=[aspect])

    def _off_colour(self, shade: messages.Colour | None) -> Reason | None:
        grade, _, name = self._chosen
        if not (shade and self.limits.delta_e) or shade.delta_e[grade][name] <= self.limits.delta_e:
            return None
        return codes.of("off_colour").reason(f"ΔE to {name} is {shade.delta_e[grade][name]:.1f}")

    @cached_property
    def _in_other_lights(self) -> tuple[Array, Array, Array] | None:
        """The distances to each class: as made up for, as seen, and with the reading shifted."""
        drift = self.slab.drift
        if not (self._stones and drift) or drift.is_sure or drift.doubt.max() < _SLIGHT:
            return None
        changes = np.array([np.ones(3), 1 / drift.gains, *(1 + _TINTS * drift.doubt)])
        colours = colour.in_other_lights(self.slab.colour["lab"], changes)
        distances = self._stones.colour.distances(colours)
        return distances[0], distances[1], distances[2:]

    def _changed_source(self) -> Reason | None:
        """Where only the correction makes a slab strange, the belt or the patch has changed."""
        if not (self._in_other_lights and self.slab.drift):
            return None
        made_up, seen, _ = self._in_other_lights
        if made_up.min() <= 1 or seen.min() > 1:
            return None
        source = self.slab.drift.source
        text = f"The {source} has changed, or the lamp; clean the {source}"
        return codes.of("light_drift").reason(text)

    def _light_in_doubt(self) -> Reason | None:
        """The class must hold if it was not the lamp that changed, or if the reading is rough."""
        if not self._in_other_lights:
            return None
        _, seen, shifted = self._in_other_lights
        number = self._chosen[1]
        is_another = seen.argmin() != number and seen.min() <= 1
        if not is_another and (shifted.argmin(axis=1) == number).all():
            return None
        return Reason(code="too_close", text="The light is not known well enough for this class")


def _surface_reason(marks: messages.Defects | None) -> Reason | None:
    if not (marks and marks.found):
        return None
    worst, others = marks.found[0], len(marks.found) - 1
    text = f"A {worst.kind} of {worst.size:.3g} {marks.unit}"
    return codes.of("surface").reason(f"{text}, and {others} more" if others else text)
