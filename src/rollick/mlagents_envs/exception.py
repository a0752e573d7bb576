"""The errors that scripts catch."""

from rollick.core.errors import RollickError


class UnityException(RollickError):
    """The base of all the others."""


class UnityEnvironmentException(UnityException):
    """The game could not be started, has failed, or has been closed."""


class UnityCommunicationException(UnityException):
    """The game sent something unusable."""


class UnityCommunicatorStoppedException(UnityException):
    """The game left in good order."""


class UnityObservationException(UnityException):
    """An observation does not fit its behavior."""


class UnityActionException(UnityException):
    """An action, or a behavior's name, does not fit the game."""


class UnityTimeOutException(UnityException):
    """The game did not connect, or did not answer, in time."""


class UnitySideChannelException(UnityException):
    """A side channel was used wrongly."""


class UnityWorkerInUseException(UnityException):
    """The port is taken."""


class UnityPolicyException(UnityException):
    """For scripts to raise."""
