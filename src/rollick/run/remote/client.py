"""Starting the learners' server: in this process, or in one of its own beside the game.

A thread would not do. Each gradient step takes Python's lock several times, and the game would wait
for it at every one.
"""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager

from rollick.config.sections.run import RunSettings
from rollick.core.system.rpc import Client, LocalClient, ProcessClient

SERVER = "rollick.run.remote.server:LearnerServer"
_IF_LOST = (
    "The learning process ended with code {code}. If the machine ran out of memory, close other "
    "programs, play fewer agents at once, or lower any `buffer_size` that you have set. Go on with "
    "--resume."
)
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
"""Without these, glibc hands each batch of pictures back to the system, and faults it in again."""
_IDLE_THREADS_SLEEP = {"KMP_BLOCKTIME": "1"}
"""In milliseconds. On Windows, PyTorch's threads would spin for 200, on the kernels' cores."""


@contextmanager
def learner_client(settings: RunSettings) -> Iterator[Client]:
    learning = settings.torch_settings
    takes_turns = learning.no_overlap and learning.learners == 1
    is_local = takes_turns or settings.checkpoint_settings.inference or settings.needs_no_game
    with closing(LocalClient(SERVER)) if is_local else learner_processes(learning.learners) as x:
        yield x


@contextmanager
def learner_processes(count: int = 1) -> Iterator[Client]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as rendezvous:
        arguments = [(rendezvous, rank, count) for rank in range(count)]
        variables = _KEEP_FREED_MEMORY | _IDLE_THREADS_SLEEP
        client = ProcessClient(SERVER, arguments, _IF_LOST, variables)
        with closing(client):
            yield client
