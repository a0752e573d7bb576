"""A server for a client's process, which has to be able to import it."""

import logging
import os


class TwoPartError(Exception):
    """Pickle writes this, and cannot read it back."""

    def __init__(self, what, why):
        super().__init__(f"{what}, since {why}")


class Calculator:
    def __init__(self, offset=0):
        self.offset = offset
        print("not into the pipe, even from the constructor", flush=True)

    def chatter(self):
        print("not into the pipe")
        logging.getLogger("rollick.servers").warning("take %s", "care")

    def count(self, to):
        yield from range(to)
        return "counted"

    def divide(self, by):
        return 1 / (by + self.offset)

    def refuse(self):
        raise TwoPartError("no", "it is late")

    def vanish(self):
        os._exit(7)

    def close(self):
        pass
