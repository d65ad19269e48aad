"""The products, by name."""

from typing import Any

from inspector.errors import UsageError
from inspector.products.base import Product
from inspector.products.granular.product import Granular
from inspector.products.slab.product import Slab
from inspector_drivers.names import unknown

PRODUCTS: dict[str, type[Product]] = {"granular": Granular, "slab": Slab}


def make_product(name: str, settings: dict[str, Any]) -> Product:
    if name not in PRODUCTS:
        raise UsageError(unknown("product", name, PRODUCTS))
    return PRODUCTS[name](**settings)
