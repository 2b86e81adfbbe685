"""Runs a command until standard input closes, so that a node does not outlive a service that was killed."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress


def main() -> int:
    with subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True) as process:

        def end() -> None:
            os.read(0, 1)
            process.terminate()

        threading.Thread(target=end, daemon=True).start()
        status = process.wait()
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)  # Ray's agents outlive a raylet that has lost its head node
    return status


if __name__ == "__main__":
    sys.exit(main())
