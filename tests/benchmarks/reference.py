"""Tables of the docs that come from a definition."""

from inspector.contracts import codes as code_table
from inspector.contracts import registers as definition
from inspector.contracts.codes import Trait
from tests.benchmarks.common import table


def registers(_scratch=None):
    rows = [
        [block, address, f"`{name}`", *rest] for block, address, name, *rest in definition.table()
    ]
    return table(["Block", "Address", "Name", "Type", "Meaning"], rows)


_ALARM_WORDS = {
    Trait.AT_ONCE: "at once",
    Trait.FAULT: "fault",
    Trait.CLIP: "clip",
    Trait.LATCHED: "latched",
}


def codes(_scratch=None):
    rows = []
    for code in code_table.table():
        alarm = ", ".join(word for trait, word in _ALARM_WORDS.items() if trait in code.traits)
        if Trait.ALARM in code.traits:
            alarm = alarm or "yes"
        holds = f"`{code.holds}`" if code.holds else ""
        if Trait.NEEDS_RESUME in code.traits:
            holds += ", resume"
        status = f"`{code.status}`" if code.status else ""
        rows.append([code.number, f"`{code.name}`", code.words, code.check, status, alarm, holds])
    return table(["No.", "Code", "Meaning", "What to do", "Status", "Alarm", "Holds"], rows)
