"""The errors that scripts catch."""

from rollick.core.errors import RollickError


class UnityException(RollickError):
    """The base of every exception in this module."""


class UnityEnvironmentException(UnityException):
    """The game could not be started, has failed, or has been closed."""


class UnityCommunicationException(UnityException):
    """The game sent something unusable."""


class UnityCommunicatorStoppedException(UnityException):
    """The game quit normally, as when Play is switched off."""


class UnityObservationException(UnityException):
    """An observation does not fit its behavior."""


class UnityActionException(UnityException):
    """An action, or a behavior's name, does not fit the game."""


class UnityTimeOutException(UnityException):
    """The game did not connect, or did not answer, in time."""


class UnitySideChannelException(UnityException):
    """A side channel was used wrongly."""


class UnityWorkerInUseException(UnityException):
    """The port is in use, or the system forbids it."""


class UnityPolicyException(UnityException):
    """A script's policy failed. Rollick itself never raises this."""
