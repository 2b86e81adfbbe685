"""Runs a command until standard input closes, so that a node does not outlive a service that was killed."""

import os
import subprocess
import sys
import threading


def main() -> int:
    with subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True) as process:

        def end() -> None:
            os.read(0, 1)
            process.terminate()

        threading.Thread(target=end, daemon=True).start()
        return process.wait()


if __name__ == "__main__":
    sys.exit(main())
