"""Signals as SystemExit, so that every `finally` gets to clean up."""

import signal
import sys
import threading


def exit_on(*numbers: int) -> None:
    """Make these signals raise SystemExit, with a status of 128 plus the signal's number.

    Whoever catches it must keep a reference to it until the process ends.
    """

    class Interrupted(SystemExit):
        def __del__(self) -> None:
            """Send the signal again, since its exception was swallowed.

            Python does that in a callback from C, as while compiling or decoding. So does C code that clears errors.
            """
            if isinstance(self.code, int) and threading.main_thread().is_alive():
                threading.Timer(0.01, resend, [self.code - 128]).start()

    is_raised = False

    def raise_exit(number: int, _: object) -> None:
        nonlocal is_raised
        if not is_raised:  # a second signal must not cut the clean-up short
            is_raised = True
            raise Interrupted(128 + number)

    def resend(number: int) -> None:
        nonlocal is_raised
        is_raised = False
        signal.raise_signal(number)

    def report(swallowed: "sys.UnraisableHookArgs") -> None:
        if not isinstance(swallowed.exc_value, Interrupted):
            sys.__unraisablehook__(swallowed)

    for number in numbers:
        signal.signal(number, raise_exit)
    sys.unraisablehook = report
