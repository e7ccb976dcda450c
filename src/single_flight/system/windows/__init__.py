"""The Windows side of the modules one folder up.

Beyond what the manual lists:
- The keeper is a thread of the leader, and a Job Object ends a killed leader's processes. No flight
  lingers for a retry. What a function starts with `os.system` is stopped only by the next flight.
- Input that arrives on a pipe during a flight is read through single-flight. What the task leaves
  unread is not there for the next program.
- A daemon cannot print once the leader has ended, as its pipes are closed. Redirect its output.
- `2>&1` into a pipe is not recognised, so lines of the two streams may be regrouped.
- A command is stopped with Ctrl-Break, and after five seconds by force.
- Edits are found by NTFS's time of change, so one that keeps a file's size and modification time is
  a miss. A program that sets that time back too can hide an edit. FAT has no such time, so nothing
  is reused there.
- A crash and Ctrl-C are recognised, and have no verdict.
- `cmd` expands every `%NAME%` of a command before its first line runs. Arguments of `.cmd` and
  `.bat` launchers stay text, and one with a line break is refused.
"""
