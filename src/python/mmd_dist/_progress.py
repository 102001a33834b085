"""The progress line on standard error."""

import sys
import time

SECONDS_BEFORE_FIRST_LINE = 2


class ProgressLine:
    """A terminal or a notebook gets one line that is redrawn, and a log ever rarer lines."""

    def __init__(self) -> None:
        is_terminal = getattr(sys.stderr, "isatty", bool)()
        self._redraws = is_terminal or "ipykernel" in sys.modules
        self._start = time.monotonic()
        self._next = self._start + SECONDS_BEFORE_FIRST_LINE
        self._width = 0

    def __call__(self, phase: str, fraction: float) -> None:
        now = time.monotonic()
        if now < self._next or sys.stderr is None:
            return
        spent = now - self._start
        line = f"mmd_dist: {phase} {fraction:4.0%}, {spent:.0f} s so far"
        if self._redraws:
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = max(self._width, len(line))
        else:
            print(line, file=sys.stderr, flush=True)
        self._next = now + (0.2 if self._redraws else min(max(spent / 4, 3), 300))

    def clear(self) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
        self._width = 0
