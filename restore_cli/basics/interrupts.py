"""Signals as SystemExit, so that every `finally` gets to clean up."""

import signal
import sys
import threading
from typing import NoReturn


def exit_on(*numbers: int) -> None:
    """Make these signals raise SystemExit, with a status of 128 plus the signal's number."""

    def raise_exit(number: int, _: object) -> NoReturn:
        for each in numbers:  # a second signal must not cut the clean-up short
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    def resend(swallowed: "sys.UnraisableHookArgs") -> None:
        """Send the signal again if Python swallowed its exception.

        That happens when it is raised in a callback from C, as while compiling or decoding.
        """
        code = swallowed.exc_value.code if isinstance(swallowed.exc_value, SystemExit) else None
        if not isinstance(code, int):
            sys.__unraisablehook__(swallowed)
            return
        signal.signal(code - 128, raise_exit)
        threading.Timer(0.01, signal.raise_signal, [code - 128]).start()

    for number in numbers:
        signal.signal(number, raise_exit)
    sys.unraisablehook = resend
