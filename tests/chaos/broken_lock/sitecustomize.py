"""On PYTHONPATH, this gives every process a task lock of its own, which excludes nobody."""

import os

from single_flight.locks import queueing, requests

queueing.task_lock = lambda site, name: requests.task_lock(site, f"{name} {os.getpid()}")
