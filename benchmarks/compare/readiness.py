"""The same test of being ready for every server: its health check answers 200."""

import subprocess
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

from benchmarks.compare.contender import Ready

START_SECS = 120
POLL_SECS = 0.01


def wait(process: subprocess.Popen, health_url: str, began: float) -> Ready | None:
    """None if the process ends first, or takes too long. `began` is by `time.perf_counter`."""
    while process.poll() is None and time.perf_counter() < began + START_SECS:
        if _answers(health_url):
            return Ready(time.perf_counter() - began)
        time.sleep(POLL_SECS)
    return None


def _answers(url: str) -> bool:
    # The plainest client, so that asking takes no CPU from the start that is timed.
    address = urlsplit(url)
    with suppress(OSError), closing(HTTPConnection(address.netloc, timeout=START_SECS)) as connection:
        connection.request("GET", address.path)
        return connection.getresponse().status == 200
    return False
