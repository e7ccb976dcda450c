"""Finds the scripts that may run in a partial copy of the project, where the shim is missing."""

import re

from single_flight_init import kinds, packages
from single_flight_init.packages import Package
from single_flight_init.plan import Plan

_DOCKERFILES = ("*Dockerfile*", "*.dockerfile", "Containerfile*", "*docker*/**/*Dockerfile*")
_ON_INSTALL = {"preinstall", "install", "postinstall"}


def reasons(plan: Plan, workspace: list[Package]) -> dict[str, str]:
    """Why each such script must stay as it is."""
    folders = {*plan.folders, *(package.folder for package in workspace)}
    files = [file for folder in folders for name in _DOCKERFILES for file in folder.glob(name)]
    text = "\n".join(file.read_text("utf-8", "replace") for file in files if file.is_file())
    runners = "|".join([*kinds.MANAGERS, *packages.ORCHESTRATORS, "--run"])
    calls = re.findall(rf"(?:{runners})\b([^&;\n]*)", re.sub(r"\\\r?\n|(?m:^\s*#.*)", " ", text))
    named = {*re.findall(r"[\w:./-]+", " ".join(calls)), "prepare"} if calls else set()
    in_image = packages.reached(workspace, named)
    installed = packages.reached(workspace, _ON_INSTALL)
    return {
        **dict.fromkeys(in_image, "a Dockerfile runs it, and may not copy single-flight-run"),
        **dict.fromkeys(installed, "it runs when the package is installed"),
    }
