"""What 0.2.0 wrote opens whole. Its history is as it wrote it, but for the worktree's path."""

import json

CONFIG = """
ignore-env = ["TICKET"]
store-size = "1GiB"

[tasks.check]
command = "echo checked"
reuse = "2h"
lock = "repo:db:shared"
"""
HISTORY = """
[1,"flight","check","/p",1799181629.769,0.032,"passed","ef6c6f83c318","",0,"",0.032,0.002,15421440,"41243fb0ed7d",true]
[1,"call","check","/p",1799181629.452,0.359,"passed","ef6c6f83c318","ran",0.0,"no earlier result",0.032,0.002,0,"",true]
[1,"call","check","/p",1799181630.152,0.078,"passed","ef6c6f83c318","reused",0.0,"",0.032,0.002,0,"",true]"""  # noqa: E501


def test_its_config_and_history_open_whole(project):
    project.write("single-flight.toml", CONFIG)
    assert project.run(["single-flight", "run", "check"]).out == "checked\n"
    [history] = project.cache.glob("repositories/*/history")
    history.write_text(HISTORY + history.read_text())
    [task] = json.loads(project.run(["single-flight", "stats", "--json"]).out)["tasks"]
    assert (task["calls"], task["executions"], task["reused"]) == (3, 2, 1)
    assert task["misses"] == [{"reason": "no earlier result", "calls": 2}]
