"""The process of one output."""

import logging
import os
import sys
from contextlib import closing

from inspector.catalogue import OUTPUTS
from inspector.runtime.child import join_parent
from inspector.runtime.logs import log_to_stderr
from inspector.runtime.service import OutputOrders, Service


def main() -> None:
    channel, (orders, *early_messages) = join_parent()
    assert isinstance(orders, OutputOrders)
    log_to_stderr(orders.config.name)
    output = OUTPUTS[orders.name]
    os.nice(output.niceness)
    with closing(Service(channel, orders, early_messages)) as service:
        try:
            output.serve(service)
        except Exception as error:
            known = isinstance(error, ValueError | OSError)
            log = logging.getLogger(__name__)
            log.error("%s failed: %s", orders.name, error, exc_info=not known)
            sys.exit(1)


if __name__ == "__main__":
    main()
