"""The `ulplab` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["ulplab", *sys.argv[1:]], sys.executable)


if __name__ == "__main__":
    sys.exit(main())
