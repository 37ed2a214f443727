"""The layoutloop command."""

import time

STARTED = time.time()
