"""The nodes of an open camera. Only the camera's own process imports this."""

from typing import Any

from genicam import genapi

from inspector_drivers.genicam.nodes import Facts, NodeError, Nodes
from inspector_drivers.genicam.settings import NodeValue

_REFUSALS = (genapi.InvalidArgumentException, genapi.OutOfRangeException, TypeError)


class LiveNodes(Nodes):
    """Holds the node map, which must not be touched once its device is closed."""

    def __init__(self, node_map: Any) -> None:
        super().__init__()
        self._map = node_map

    def node(self, name: str) -> Any:
        return getattr(self._map, name, None)

    def find(self, name: str) -> Any:
        node = self.node(name)
        return node if node is not None and genapi.is_available(node) else None

    def exists(self, name: str) -> bool:
        return self.node(name) is not None

    def facts(self, name: str) -> Facts | None:
        match node := self.find(name):
            case None:
                return None
            case genapi.IEnumeration():
                return Facts("enumeration", node.symbolics)
            case genapi.IInteger():
                return Facts("integer", least=node.min, most=node.max)
            case genapi.IFloat():
                return Facts("float", least=node.min, most=node.max)
            case genapi.IBoolean():
                return Facts("boolean")
        return Facts("command" if isinstance(node, genapi.ICommand) else "string")

    def read(self, name: str) -> Any:
        node = self.find(name)
        return None if node is None else node.get_value(False, True)

    def _write(self, name: str, value: NodeValue) -> None:
        node = self.find(name)
        try:
            if isinstance(node, genapi.ICommand):
                node.execute()
            elif genapi.is_writable(node):
                node.value = value
        except _REFUSALS as error:
            why = str(error).partition(" : ")[0]
            raise NodeError(f"the camera refuses {name} = {value}: {why}") from error
