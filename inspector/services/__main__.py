"""Run one helper, as the supervisor does: parent's process id, name, orders."""

import logging
import os
import signal
import sys
from contextlib import closing
from importlib import import_module

from inspector.line.logs import log_to_stderr
from inspector.line.private import Orders
from inspector.services.service import Service
from inspector_drivers.processes import die_with_parent

_NICENESS = {"journal": 5, "web": 10, "recorder": 10}


def main() -> None:
    parent, name, as_json = sys.argv[1:]
    die_with_parent(int(parent))
    orders = Orders.model_validate_json(as_json)
    log_to_stderr(orders.config.name)
    os.nice(_NICENESS.get(name, 0))
    with closing(Service(name, orders)) as service:
        signal.signal(signal.SIGTERM, lambda *_: service.stop())
        try:
            import_module(f"inspector.services.{name}").serve(service)
        except Exception as error:
            known = isinstance(error, ValueError | OSError)
            logging.getLogger(__name__).error("%s failed: %s", name, error, exc_info=not known)
            sys.exit(1)


main()
