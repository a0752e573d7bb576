"""Failures that a user can mend."""


class RollickError(Exception):
    """A failure that a user can mend. Its message names cause and remedy, with no traceback."""


class ConfigError(RollickError):
    """The configuration is wrong, or does not fit the game."""


class UsageError(ConfigError):
    """A flag is wrong."""


class GameError(RollickError):
    """The game could not be started, failed, or sent something unusable."""


class PortError(GameError):
    """The port that the game is to dial is taken."""


class SilenceError(GameError):
    """The game did not connect, or did not answer, in time."""


class ClusterError(RollickError):
    """Ray cannot be reached, or its workers cannot work."""


class ModelError(RollickError):
    """An ONNX model cannot be read, or does not fit."""


class DemoError(RollickError):
    """A recording cannot be read, or does not fit."""


class ResultsError(RollickError):
    """The results folder or a checkpoint cannot be used as asked."""


class DamagedError(ResultsError):
    """A checkpoint is not whole."""


class TrainingError(RollickError):
    """Learning or export went wrong."""


class ServerLostError(TrainingError):
    """A process that works for the run has died."""
