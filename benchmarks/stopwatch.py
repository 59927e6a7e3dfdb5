"""Run a command, and print its seconds and peak memory as JSON.

A child's peak starts from its parent's, so the parent has to be a process as small as this one.
"""

import json
import resource
import subprocess
import sys
import time

start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss  # bytes on macOS, else KiB
print(json.dumps({"s": seconds, "MiB": peak / 2 ** (20 if sys.platform == "darwin" else 10)}))
sys.exit(status)
