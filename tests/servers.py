"""A server for a client's process, which has to be able to import it."""

import logging
import os


class Calculator:
    def __init__(self):
        print("not into the pipe, even from the constructor", flush=True)

    def chatter(self):
        print("not into the pipe")
        logging.getLogger("rollick.servers").warning("take %s", "care")

    def count(self, to):
        yield from range(to)
        return "counted"

    def divide(self, by):
        return 1 / by

    def vanish(self):
        os._exit(7)

    def close(self):
        pass
