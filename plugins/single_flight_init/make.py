"""Proposals for a Makefile: the include, and a wrapper for each plain rule of a known kind."""

import hashlib
import re
from collections import Counter
from importlib import resources

from single_flight_init import copies, kinds, packages, scripts
from single_flight_init.document import Document
from single_flight_init.kinds import UNKNOWN, Job, Kind
from single_flight_init.plan import Plan
from single_flight_init.python_project import PythonProject

INCLUDE = "single-flight.mk"
# The SHA-256 of each include that an earlier release wrote.
_OUTDATED = {"390e24df3914b3d7a3f284ff762d69a2433146823874502ed37acf40cd1b84a1"}

_NOT_PLAIN = "it has several rules, a variable of its own or one that it inherits"
_ANY_RULE = re.compile(r"(?m)^(\w[\w-]*)[ \t]*:(?![:=]).*\n((?:\t(?:.*\\\r?\n)*.*\n?)+)")
_RULE = re.compile(
    r"^(?P<target>(?P<plain>\w[\w-]*)|\$\(call single_flight,(?P<wrapped>[\w-]+)[^)\n]*\))[ \t]*"
    r":(?P<needs>[^:=;#\\\r\n]*)(?P<comment>#[^\r\n]*)?\r?\n"
    r"(?P<recipe>(?:\t(?:.*\\\r?\n)*.*\n?|#.*\n|\r?\n)*)",
    re.MULTILINE,
)


def propose(plan: Plan) -> None:
    present = [path.name for path in plan.folder.iterdir()]  # Names in their true case.
    names = [name for name in ("GNUmakefile", "makefile", "Makefile") if name in present]
    if not names:
        return
    makefile = plan.open(plan.folder / names[0])
    rules = _rules(makefile.text, present)
    jobs = {name: _job(plan, name, rule, makefile.text) for name, rule in rules.items()}
    others = []
    for name, recipe in _ANY_RULE.findall(makefile.text):
        if why := (jobs[name].why if name in jobs else name not in present and _NOT_PLAIN):
            plan.leave(f"make {name}", why)
        if name not in jobs:  # Its programs get a rule, so that no bare task is proposed for them.
            others.append(_judge(plan, name, _commands(recipe, makefile.text)))
    jobs = {name: job for name, job in jobs.items() if job.kind is not Kind.OTHER}
    plan.guard_programs([*jobs.values(), *others])
    if INCLUDE not in makefile.text and copies.in_images(plan, [], ["make"]):
        plan.leave(names[0], f"a Dockerfile runs make, and may not copy {INCLUDE}")
        for name, job in jobs.items():
            if job.kind is not Kind.SERVER:
                plan.guard([f"make {name}"], job.options)
    elif jobs or INCLUDE in makefile.text:
        for name in reversed(jobs):  # From the end, so that the earlier positions stay true.
            if rules[name]["plain"] and "single-flight" not in rules[name]["recipe"]:
                _wrap(makefile, rules[name], jobs[name])
        _write_include(plan.open(plan.folder / INCLUDE))
        _add_include_line(makefile, names[0])
        plan.shared += [f"make {name}" for name in jobs]


def _write_include(include: Document) -> None:
    written = include.text.replace("\r\n", "\n").encode()
    if not include.exists or hashlib.sha256(written).hexdigest() in _OUTDATED:
        include.splice(0, len(include.text), resources.read_text("single_flight_make", INCLUDE))


def _add_include_line(makefile: Document, name: str) -> None:
    """The line finds the include beside the makefile, from whichever folder make is run."""
    beside = f"$(wildcard $(dir $(lastword $(MAKEFILE_LIST))){INCLUDE})"
    with_spaces = f"$(subst $() ,\\ ,$(strip $(MAKEFILE_LIST:{name}={INCLUDE})))"
    line = f"include $(or {beside},{with_spaces})"
    first = re.search(r"(?m)^ *[-s]?include [^\r\n]*", makefile.text)
    if first and first[0] == f"include {INCLUDE}":  # After another include, the last word differs.
        makefile.splice(*first.span(), line)
    elif not re.search(rf"(?m)^-?include .*{re.escape(INCLUDE)}", makefile.text):
        heading = re.match(r"(#.*\n)*\r?\n|", makefile.text)
        at = heading.end() if heading else 0
        makefile.splice(at, at, f"{line}\n\n")


def _rules(text: str, files: list[str]) -> dict[str, re.Match[str]]:
    """The rules that can be wrapped without a doubt about what they mean."""
    defines = [found.span() for found in re.finditer(r"(?ms)^ *define .*?^ *endef", text)]
    heads = re.findall(r"(?m)^([^\t#:=\n][^#:=\n]*):(?![ \t]*##)", text)
    mentions = Counter(" ".join(heads).split())
    phony = " ".join(re.findall(r"(?m)^\.PHONY *:((?:.*\\\r?\n)*.*)", text)).split()
    inheriting = _inheriting_targets(text)
    return {
        name: rule
        for rule in _RULE.finditer(text)
        if "\t" in rule["recipe"]
        and mentions[name := rule["plain"] or rule["wrapped"]] <= 1
        and name not in inheriting
        and (name in phony or name not in files)
        and not text[: rule.start()].rstrip("\r\n").endswith("\\")
        and not any(start < rule.start() < end for start, end in defines)
    }


def _inheriting_targets(text: str) -> set[str]:
    """The names that inherit a target-specific variable, which an inner make would lack."""
    text = re.sub(r"\\\r?\n", " ", text)
    parents: list[str] = []
    needs: dict[str, list[str]] = {}
    for head, rest in re.findall(r"(?m)^([^\t#:=\n][^#:=\n]*):(?!:?=):?([^#;\n]*)", text):
        for name in _expand(head, text).split():
            if "=" in rest:
                parents.append(name)
            else:
                needs.setdefault(name, []).extend(_expand(rest, text).split())
    inheriting = set()
    while parents:
        found = needs.pop(parents.pop(), [])
        inheriting.update(found)
        parents += found
    return inheriting


def _job(plan: Plan, name: str, rule: re.Match[str], text: str) -> Job:
    commands = _commands(rule["recipe"], text)
    # Prerequisites run inside the flight, and a recipe may go on after an `endif`.
    if commands and (rule["needs"].strip() or re.match(" *(if|else|endif)", text[rule.end() :])):
        commands.append([UNKNOWN])
    return _judge(plan, name, commands)


def _commands(recipe: str, text: str) -> list[list[str]]:
    rows = re.sub(r"\\\r?\n", " ", recipe).splitlines()
    lines = [row.lstrip("\t @+-") for row in rows if row.startswith("\t")]
    script = "\n".join(line for line in lines if not line.startswith("#"))
    return kinds.commands_in(_expand(script, text))


def _judge(plan: Plan, name: str, commands: list[list[str]]) -> Job:
    job = PythonProject(plan, plan.folder).judge(name, commands)
    if plan.has("package.json", "tsconfig.json") and job == kinds.classify(name, commands):
        return scripts.refine(packages.read(plan, plan.folder), name, job, commands)
    return job


def _expand(script: str, text: str) -> str:
    """Fill in the variables that the Makefile sets just once."""

    def value(reference: re.Match[str]) -> str:
        values = re.findall(rf"(?m)^(?:export )?{reference[1]}[ \t]*[:?+]*=([^#\r\n]*)", text)
        return values[0].strip() if len(values) == 1 else UNKNOWN

    for _ in range(3):
        script = re.sub(r"\$[({](\w+)[)}]", value, script)
    return script


def _wrap(makefile: Document, rule: re.Match[str], job: Job) -> None:
    name, flags = rule["plain"], " ".join(kinds.flags(job.options))
    call = f"$(call single_flight,{name},{flags})" if flags else f"$(call single_flight,{name})"
    comment = rule["comment"] or ""
    # `make help` searches the makefile for "name:", with its text beside or above it.
    if comment.startswith("##") or re.search(r"(?m)^\t.*(MAKEFILE_LIST|Makefile)", makefile.text):
        head = f"{name}: {comment}".rstrip() + f"\n{call}:{rule['needs'].rstrip()}"
        makefile.splice(rule.start(), rule.end("needs") + len(comment), head)
    else:
        makefile.splice(*rule.span("target"), call)
