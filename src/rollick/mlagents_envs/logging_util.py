"""Loggers that print to stdout, and share one level."""

import logging
import sys
from logging import CRITICAL, DEBUG, ERROR, FATAL, INFO, NOTSET, WARNING

__all__ = ["CRITICAL", "DEBUG", "ERROR", "FATAL", "INFO", "NOTSET", "WARNING"]
__all__ += ["DATE_FORMAT", "DEBUG_LOG_FORMAT", "LOG_FORMAT", "get_logger", "set_log_level"]

LOG_FORMAT = "[%(levelname)s] %(message)s"
DEBUG_LOG_FORMAT = "%(asctime)s %(levelname)s [%(filename)s:%(lineno)d] %(message)s"
DATE_FORMAT = "%Y-%m-%d %H:%M:%S"

_handlers: dict[str, logging.Handler] = {}
_level = NOTSET


def get_logger(name: str) -> logging.Logger:
    """Return the standard logger of this name, set up to print at the shared level."""
    logger = logging.getLogger(name)
    if name not in _handlers:
        _handlers[name] = logging.StreamHandler(sys.stdout)
        logger.addHandler(_handlers[name])
        _configure(name)
    return logger


def set_log_level(log_level: int) -> None:
    """Set the level of the messages about the game, and of every logger from `get_logger`."""
    global _level  # noqa: PLW0603
    _level = log_level
    get_logger("rollick.unity")
    for name in _handlers:
        _configure(name)


def _configure(name: str) -> None:
    form = DEBUG_LOG_FORMAT if _level == DEBUG else LOG_FORMAT
    _handlers[name].setFormatter(logging.Formatter(form, DATE_FORMAT))
    logging.getLogger(name).setLevel(_level)
