"""The work of most tests' tasks. Its controls are files in a folder outside the task's inputs.

It notes its start and end in `journal`, and waits while `gate` exists. It prints what it read in
`input.txt`, and fails with status 3 if that says "broken".
"""

import os
import sys
import time


def work(controls, label="job"):
    # Importing pathlib would double the cost of the job, which nearly every test runs.
    def note(event):
        with open(f"{controls}/journal", "a") as journal:
            journal.write(f"{event} {os.getpid()} {label}\n")

    with open("input.txt") as file:
        source = file.read()
    note("start")
    print(f"read {source}", flush=True)
    print("a warning", file=sys.stderr, flush=True)
    while os.path.exists(f"{controls}/gate") or os.path.exists(f"{controls}/gate-{label}"):
        time.sleep(0.01)
    print("done", flush=True)
    note("end")
    return 3 if "broken" in source else 0


if __name__ == "__main__":
    sys.exit(work(*sys.argv[1:]))
