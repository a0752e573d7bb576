"""Hearing that Windows is about to end the process: its console is closed, or the user signs out.

Python's signals do not cover this. Windows calls a handler on another thread, and ends the process
as soon as that returns, or after five seconds.
"""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from ctypes import wintypes

assert sys.platform == "win32"

_CLOSE_LOGOFF_AND_SHUTDOWN_EVENTS = (2, 5, 6)
_WM_DESTROY, _WM_CLOSE, _WM_ENDSESSION = 0x02, 0x10, 0x16
_GWLP_WNDPROC = -4
_FIRST_TO_SHUT_DOWN = 0x3FF

_kernel32, _user32 = ctypes.WinDLL("kernel32"), ctypes.WinDLL("user32")
_ConsoleHandler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)
_MESSAGE = (wintypes.HWND, wintypes.UINT, wintypes.WPARAM, wintypes.LPARAM)
_WindowProcedure = ctypes.WINFUNCTYPE(wintypes.LPARAM, *_MESSAGE)
_user32.CreateWindowExW.restype = wintypes.HWND
_user32.SetWindowLongPtrW.argtypes = (wintypes.HWND, ctypes.c_int, _WindowProcedure)
_user32.DefWindowProcW.restype = wintypes.LPARAM
_user32.DefWindowProcW.argtypes = _user32.PostMessageW.argtypes = _MESSAGE


@contextmanager
def delaying_exit(notify: Callable[[], None]) -> Iterator[None]:
    """If Windows wants to end the process, call `notify`, and hold it off until the block ends."""
    finished = threading.Event()

    def hold() -> None:
        notify()
        finished.wait()

    def on_console_event(event: int) -> bool:
        if is_ending := event in _CLOSE_LOGOFF_AND_SHUTDOWN_EVENTS:
            hold()
        return is_ending

    # The learner's process must outlive the trainer's last save.
    _kernel32.SetProcessShutdownParameters(_FIRST_TO_SHUT_DOWN, 0)
    window: Future[int | None] = Future()
    threading.Thread(target=_serve_hidden_window, args=(window, hold), daemon=True).start()
    _kernel32.SetConsoleCtrlHandler(handler := _ConsoleHandler(on_console_event), True)
    try:
        yield
    finally:
        finished.set()
        _kernel32.SetConsoleCtrlHandler(handler, False)
        _user32.PostMessageW(window.result(), _WM_CLOSE, 0, 0)


def _serve_hidden_window(created: Future[int | None], on_end: Callable[[], None]) -> None:
    """Keep a hidden window, and call `on_end` when it hears that the session is ending.

    A process that has loaded user32.dll hears of a sign-out or a shutdown only by a window.
    """

    def on_message(window: int, message: int, wparam: int, lparam: int) -> int:
        if message == _WM_ENDSESSION and wparam:
            on_end()
        elif message == _WM_DESTROY:
            _user32.PostQuitMessage(0)
        return int(_user32.DefWindowProcW(window, message, wparam, lparam))

    # "STATIC" is a ready-made class. The window has no style, size, parent or menu.
    window = _user32.CreateWindowExW(0, "STATIC", "Rollick", 0, 0, 0, 0, 0, None, None, None, None)
    procedure = _WindowProcedure(on_message)
    _user32.SetWindowLongPtrW(window, _GWLP_WNDPROC, procedure)
    created.set_result(window)
    message = ctypes.byref(wintypes.MSG())
    while window and _user32.GetMessageW(message, None, 0, 0) > 0:
        _user32.DispatchMessageW(message)
