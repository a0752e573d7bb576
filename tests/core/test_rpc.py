from contextlib import closing

import pytest
from servers import Calculator

from rollick.core.errors import ServerLostError
from rollick.core.rpc import LocalClient, ProcessClient

SERVER = "servers:Calculator"


def in_a_process():
    return closing(ProcessClient(SERVER, [()], "It ended with code {code}.", {}))


@pytest.mark.parametrize("connect", [in_a_process, lambda: closing(LocalClient(SERVER))])
def test_calls_take_turns_and_report_their_progress(connect):
    with connect() as client:
        long, short = client.submit(Calculator.count, 10**9), client.submit(Calculator.count, 3)
        assert (short.result(), list(short.progress)) == ("counted", [0, 1, 2])
        assert client.submit(Calculator.divide, 4).result() == 0.25
        assert (long.wait(0.01), long.progress[0]) == (False, 0)


def test_a_failure_comes_with_its_traceback_and_warnings_come_through(caplog):
    with in_a_process() as client:
        client.submit(Calculator.chatter).result()
        assert caplog.messages == ["take care"]
        with pytest.raises(ZeroDivisionError) as failure:
            client.submit(Calculator.divide, 0).result()
        assert "in divide" in failure.value.__notes__[0]
        with pytest.raises(ServerLostError, match="ended with code 7"):
            client.submit(Calculator.vanish).result()
