"""A module per stage of dvc.yaml: it reads artifacts, calls the library and writes artifacts."""

import os
import signal
import sys

STANDBY_VARIABLE = "LAYOUTLOOP_STANDBY"

# Under `layoutloop run` a fork that has its imports behind it does the stage's work, and sends its exit status.
if standby := os.environ.get(STANDBY_VARIABLE):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.exit(ord(os.read(os.open(standby, os.O_RDONLY), 1) or b"\1"))
