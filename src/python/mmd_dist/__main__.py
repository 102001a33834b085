"""The command `mmd_dist`, which is the program that lies in this package."""

import os
import signal
import sys


def main() -> None:
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "mmd_dist")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
