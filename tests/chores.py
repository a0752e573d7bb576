"""Tasks for a workshop's process, which has to be able to import them."""

import logging
import os


def chatter(bench):
    print("not into the pipe")
    logging.getLogger("rollick.chores").warning("take %s", "care")
    yield 0


def divide(bench, by):
    yield 1 / by


def vanish(bench):
    yield os._exit(7)
