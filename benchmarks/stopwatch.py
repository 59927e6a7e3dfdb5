"""Run a command, and print its seconds, CPU seconds and peak memory as JSON.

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
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)  # bytes on macOS, else KiB
print(json.dumps({"s": seconds, "cpu": used.ru_utime + used.ru_stime, "MiB": peak}))
sys.exit(status)
