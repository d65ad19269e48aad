"""Tables of the docs that come from a definition."""

from inspector.contracts import registers as definition
from tests.benchmarks.common import table


def registers(_scratch=None):
    rows = [
        [block, address, f"`{name}`", *rest] for block, address, name, *rest in definition.table()
    ]
    return table(["Block", "Address", "Name", "Type", "Meaning"], rows)
