"""Finding and starting a Unity build, for scripts that manage its process themselves."""

import subprocess
import sys
from collections.abc import Sequence

from rollick.core.errors import GameError
from rollick.core.system.processes import start_apart
from rollick.mlagents_envs.exception import UnityEnvironmentException
from rollick.unity.build import find_executable


def get_platform() -> str:
    return sys.platform


def validate_environment_path(env_path: str) -> str | None:
    """Return the path of the program inside a build, or None if there is no such build."""
    try:
        program = find_executable(env_path.strip(), get_platform())
    except GameError as error:
        raise UnityEnvironmentException(str(error)) from error
    return str(program) if program else None


def launch_executable(file_name: str, args: Sequence[str]) -> subprocess.Popen[bytes]:
    """Start a build with these arguments. The caller has to end the process."""
    if not (program := validate_environment_path(file_name)):
        raise UnityEnvironmentException(f"There is no build for this system at {file_name}.")
    try:
        return start_apart([program, *args], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except OSError as error:
        raise UnityEnvironmentException(f"Cannot start {program}: {error}.") from error
