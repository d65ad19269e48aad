"""The products and outputs by name: the built-in ones, and those of installed packages.

Each is imported when it is first asked for, so that no process loads what it has no use for.
"""

import pkgutil
from collections.abc import Mapping
from functools import cached_property
from importlib import metadata, util
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from inspector.errors import UsageError
from inspector_drivers.names import unknown

if TYPE_CHECKING:
    from inspector.grading.product import AnyProduct
    from inspector.runtime.service import Output

Entry = TypeVar("Entry")


class Catalogue(Generic[Entry]):
    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        self._kind = kind
        self.built_in = built_in

    @cached_property
    def _installed(self) -> dict[str, str]:
        entries = metadata.entry_points(group=f"inspector.{self._kind}s")
        return {entry.name: entry.value for entry in entries}

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.built_in, *self._installed]))

    def __contains__(self, name: str) -> bool:
        return name in self.built_in or name in self._installed

    def __getitem__(self, name: str) -> Entry:
        reference = self._reference(name)
        try:
            entry: Entry = pkgutil.resolve_name(reference)
        except Exception as error:  # Importing runs the package's code.
            cause = f"{type(error).__name__}: {error}"
            raise UsageError(f"the {self._kind} '{name}' cannot be loaded: {cause}") from error
        return entry

    def folder_of(self, name: str) -> Path:
        """Return where an entry's module lies, without importing it."""
        spec = util.find_spec(self._reference(name).partition(":")[0])
        if not (spec and spec.origin):
            raise UsageError(f"the module of the {self._kind} '{name}' is missing")
        return Path(spec.origin).parent

    def _reference(self, name: str) -> str:
        if name not in self:
            refusal = unknown(self._kind, name, self.names)
            raise UsageError(f"{refusal}. If it is a package's own, install that package")
        return self.built_in.get(name) or self._installed[name]


PRODUCTS: "Catalogue[type[AnyProduct]]" = Catalogue(
    "product",
    {
        "granular": "inspector.products.granular.product:Granular",
        "slab": "inspector.products.slab.product:Slab",
    },
)
OUTPUTS: "Catalogue[Output]" = Catalogue(
    "output",
    {
        "journal": "inspector.outputs.journal:OUTPUT",
        "recorder": "inspector.outputs.recorder:OUTPUT",
        "modbus": "inspector.outputs.modbus:OUTPUT",
        "opcua": "inspector.outputs.opcua:OUTPUT",
        "control": "inspector.outputs.control:OUTPUT",
        "web": "inspector.outputs.web:OUTPUT",
        "rehearsal": "inspector.outputs.rehearsal:OUTPUT",
    },
)
