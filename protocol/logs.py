"""The log of a master or a worker: one line an event, on standard error."""

import logging

log = logging.getLogger("svmfleet")


def start_log() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.raiseExceptions = False  # a full disk or a closed terminal must not fill the screen
