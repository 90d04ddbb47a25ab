"""Signals as SystemExit, so that every `finally` gets to clean up."""

import signal
import sys
import threading
from typing import NoReturn


def exit_on(*numbers: int) -> None:
    """The exit status is 128 plus the signal's number."""

    def leave(number: int, _: object) -> NoReturn:
        for each in numbers:  # a second signal must not cut the clean-up short
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    def resend(swallowed: "sys.UnraisableHookArgs") -> None:
        """An exception is lost if it strikes in a callback from C, as while compiling or decoding."""
        code = swallowed.exc_value.code if isinstance(swallowed.exc_value, SystemExit) else None
        if not isinstance(code, int):
            sys.__unraisablehook__(swallowed)
            return
        signal.signal(code - 128, leave)
        threading.Timer(0.01, signal.raise_signal, [code - 128]).start()

    for number in numbers:
        signal.signal(number, leave)
    sys.unraisablehook = resend
