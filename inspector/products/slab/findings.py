"""What a slab's decision says besides its grades."""

from pydantic import BaseModel

from inspector.contracts.messages import Colour
from inspector.products.slab.colour import ciede2000
from inspector.products.slab.measurement import SlabMeasurement
from inspector_models.store import Model


class SlabFindings(BaseModel):
    colour: Colour


def findings_of(slab: SlabMeasurement, model: Model) -> SlabFindings:
    lab = slab.features["lab"].round(2).tolist()
    delta_e = {}
    for grade in model.grades:
        references = zip(grade.classes, model.references[grade.name], strict=True)
        delta_e[grade.name] = {name: round(ciede2000(each, lab), 2) for name, each in references}
    return SlabFindings(colour=Colour(lab=lab, delta_e=delta_e))
