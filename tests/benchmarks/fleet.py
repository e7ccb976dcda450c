"""A fleet's day: six agents, three in one tree and three in worktrees, replay real commits.

prepare PROJECT SOURCE  clones click or clack from a path or git URL, and installs all
run                     times a day for each tool, and adds its row to results.json
table                   checks the verdicts against plain runs, and prints the rows

For each commit an agent edits, runs one test file, lint, the typecheck and the suite, and commits.
One edit in three plants a failure. Its agent stops at the first failed check, repairs the edit and
starts the checks again. Every row starts with empty caches.

A verdict is right if a plain run gives it for some state that the tree had during the call. So it
must cover every edit made before the call, and may cover those that others made meanwhile.
"""

import argparse
import json
import random
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fleet_projects import PROJECTS, TREES, History, git, prepare, update_json
from fleet_tools import ROWS, set_up
from fleet_tree import Tree
from measure import measured, print_table
from tools import REPOSITORY, install

THINKING = 2  # The most seconds before an edit.


def day(project, folder, tool, options):
    history, each = History(project, folder), options.commits
    seats = [TREES[0]] * 3 + list(TREES[1:4])
    seats = seats[-options.agents :]
    commits = history.commits(len(seats) * each)
    chance, kinds = random.Random(options.seed), list(project.plants)
    faulty = chance.sample(commits, len(commits) // 3)
    chance.shuffle(kinds)
    plants = {commit: kinds[number % len(kinds)] for number, commit in enumerate(faulty)}
    tests = {commit: history.test_of(commit) for commit in commits}
    pauses = [[chance.uniform(0, THINKING) for _ in range(each)] for _ in seats]
    # Each tree replays its own stretch of the history, so that an edit is one real commit.
    queues = {}
    for number, commit in enumerate(commits):
        queues.setdefault(seats[number // each], []).append(commit)
    trees = _morning(history, folder, tool, options.tools, queues)

    def agent(seat, pauses):
        tree, verdicts = trees[seat], []
        for pause in pauses:
            time.sleep(pause)
            with tree.lock:
                commit = queues[seat].pop(0)
                plant = plants.get(commit)
                tree.edit(commit, [*tree.planted, plant] if plant else tree.planted)
            checks = [tests[commit], *project.checks]
            if plant:
                for check in checks:
                    verdicts.append(tree.check(check))
                    if not verdicts[-1]["passed"]:
                        break
                with tree.lock:
                    others = list(tree.planted)
                    others.remove(plant)
                    tree.edit(tree.commit, others)
            verdicts += map(tree.check, checks)
            tree.save()
        return verdicts

    (folder / "count").write_text("")
    with measured(every=0.5) as cost, ThreadPoolExecutor(len(seats)) as pool:
        verdicts = [verdict for made in pool.map(agent, seats, pauses) for verdict in made]
    executions = (folder / "count").stat().st_size
    return vars(cost) | {"executions": executions, "verdicts": verdicts}


def _morning(history, folder, tool, tools, queues):
    """Sets the tool up, and puts each tree just before its first commit."""
    shutil.rmtree(folder / "home", ignore_errors=True)
    (folder / "home").mkdir()
    (folder / f"{tool}.log").write_text("")
    trees = {name: Tree(folder / name, history, tool, tools) for name in TREES[:4]}
    shared = trees[TREES[0]]
    shared.reset("base")
    set_up(tool, history.project, shared.root, shared.env)
    shared.save()
    revision = git(shared.root, "rev-parse", "HEAD").decode().strip()
    for name, queue in queues.items():
        trees[name].reset(revision)
        trees[name].edit(f"{queue[0]}^", [])
        trees[name].save()
    return trees


class Judge:
    """Gives plain verdicts, each computed once in a tree of its own and kept in verdicts.json."""

    def __init__(self, project, folder, tools):
        self.path = folder / "verdicts.json"
        self.known = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.tree = Tree(folder / "judge", History(project, folder), "plain", tools)
        self.tree.reset("base")

    def learn(self, verdicts):
        """In a worktree nobody else edits or builds, so the plain row's verdicts there are true."""
        for verdict in verdicts:
            if verdict["tree"] != TREES[0]:
                self.known[f"{verdict['check']} {verdict['states'][0]}"] = verdict["passed"]

    def is_right(self, verdict):
        check = verdict["check"]
        states = sorted(verdict["states"], key=lambda state: f"{check} {state}" not in self.known)
        return any(self._passes(check, state) == verdict["passed"] for state in states)

    def _passes(self, check, state):
        key = f"{check} {state}"
        if key not in self.known:
            commit, *planted = state.split()
            self.tree.edit(commit, planted)
            # These caches trust a file's size and whole second, and states follow faster here.
            for cache in list(self.tree.root.glob("src/**/__pycache__")):
                shutil.rmtree(cache)
            self.known[key] = self.tree.check(check)["passed"]
            self.path.write_text(json.dumps(self.known, indent=0))
        return self.known[key]


def table(name, results, options):
    judge = Judge(PROJECTS[name], options.folder / name, options.tools)
    for title, days in results.items():
        judge.learn(days.get("plain", {}).get("verdicts", []))
        rows = {}
        for tool in sorted(days, key=ROWS.index):
            verdicts = days[tool]["verdicts"]
            seconds = [verdict["seconds"] for verdict in verdicts]
            wrong = [verdict for verdict in verdicts if not judge.is_right(verdict)]
            passes = sum(verdict["passed"] for verdict in wrong)
            rows[tool] = {
                "executions": days[tool]["executions"],
                "CPU s": round(days[tool]["cpu"]),
                "memory MB": round(days[tool]["memory"] / 1e6),
                "median s": f"{statistics.median(seconds):.1f}",
                "worst s": f"{max(seconds):.1f}",
                "wrong passes": passes,
                "wrong failures": len(wrong) - passes,
            }
            for verdict in wrong:
                print(f"wrong, from {tool}: {verdict}")
        print_table(f"{name}, {title}", rows)


def run(name, path, options):
    title = f"{options.agents * options.commits} commits"
    title += f", {options.agents} agents" * (options.agents != 6)
    title += f", seed {options.seed}" * bool(options.seed)
    for tool in [row for row in ROWS if any(word in row.lower() for word in options.only)]:
        row = day(PROJECTS[name], options.folder / name, tool, options)
        update_json(path, lambda days, new={tool: row}: days.setdefault(title, {}).update(new))
        median = statistics.median(verdict["seconds"] for verdict in row["verdicts"])
        failed = sum(not verdict["passed"] for verdict in row["verdicts"])
        print(
            f"{name}, {tool}: {row['wall']:.0f} s, CPU {row['cpu']:.0f} s, median {median:.1f} s, "
            f"{row['executions']} executions, {failed} of {len(row['verdicts'])} calls failed",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    cache, absolute = REPOSITORY / ".benchmark_cache", lambda path: Path(path).absolute()
    parser.add_argument("step", choices=["prepare", "run", "table"])
    parser.add_argument("project", nargs="?", choices=list(PROJECTS), help="by default both")
    parser.add_argument("source", nargs="?")
    parser.add_argument("--only", nargs="+", default=[""], help="words of the rows' names")
    parser.add_argument("--commits", type=int, default=1, help="for each agent")
    parser.add_argument("--agents", type=int, default=6, choices=range(1, 7))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=absolute, default=cache / "fleet")
    parser.add_argument("--tools", type=absolute, default=cache / "tools")
    options = parser.parse_args()
    if options.step == "prepare" and not options.source:
        parser.error("prepare needs a project and its path or git URL")
    for name in [options.project] if options.project else PROJECTS:
        path = options.folder / name / "results.json"
        if options.step == "prepare":
            install(options.tools)
            prepare(PROJECTS[name], options.source, options.folder / name, options.tools)
        elif options.step == "run":
            run(name, path, options)
        elif path.exists():
            table(name, json.loads(path.read_text()), options)


if __name__ == "__main__":
    main()
