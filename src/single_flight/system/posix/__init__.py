"""The POSIX side of the modules one folder up.

On macOS:
- The system shows no environment of its own programs, such as `/bin/sh`. One of those that leaves
  both its flight's process group and its tree is not stopped with the flight.
- If the task reads it at once, the keeper does not learn of what is typed for a function, nor of
  what is sent to a pipe that another flight is watching. Give such a task `join = false` and no
  `reuse`.
- A port that another program holds is reported without that program's name.
- Where processes cannot be listed, as in the sandboxes of Codex and Gemini CLI, flights are
  unmeasured, and a stop reaches a command's process group alone.
"""
