from contextlib import closing

import pytest
from servers import Calculator

from rollick.core.errors import ServerLostError
from rollick.core.system.rpc import Future, LocalClient, ProcessClient

SERVER = "servers:Calculator"


def in_a_process(arguments=((),)):
    return closing(ProcessClient(SERVER, arguments, "It ended with code {code}.", {}))


def here():
    return closing(LocalClient(SERVER))


@pytest.mark.parametrize("connect", [in_a_process, here])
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


@pytest.mark.parametrize("connect", [in_a_process, here, lambda: in_a_process([(), ()])])
def test_an_error_goes_to_the_call_that_raised_it(connect):
    with connect() as client:
        failing, sound = client.submit(Calculator.divide, 0), client.submit(Calculator.divide, 4)
        assert sound.result() == 0.25
        assert not client.submit(Calculator.count, 10**9).wait(0.2)
        with pytest.raises(ZeroDivisionError):
            failing.result()


def test_an_error_in_only_the_second_process_is_not_lost():
    with in_a_process([(0,), (-4,)]) as client:
        calls = client.submit(Calculator.divide, 4), client.submit(Calculator.count, 10**7)
        with pytest.raises(ZeroDivisionError):
            list(map(Future.result, calls))


def test_an_error_that_cannot_be_unpickled_still_arrives():
    with in_a_process() as client, pytest.raises(RuntimeError, match="no, since it is late"):
        client.submit(Calculator.refuse).result()
