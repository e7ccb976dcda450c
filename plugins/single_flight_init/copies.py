"""Finds the scripts that may run in a partial copy of the project, where the shim is missing."""

import re
from pathlib import Path

from single_flight_init import kinds, packages
from single_flight_init.packages import Package
from single_flight_init.plan import Plan

_DOCKERFILES = ("*Dockerfile*", "*.dockerfile", "Containerfile*", "*docker*/**/*Dockerfile*")
_ON_INSTALL = {"preinstall", "install", "postinstall"}


def reasons(plan: Plan, workspace: list[Package]) -> dict[str, str]:
    """Why each such script must stay as it is."""
    folders = [package.folder for package in workspace]
    calls = in_images(plan, folders, [*kinds.MANAGERS, *packages.ORCHESTRATORS, "--run"])
    named = {*re.findall(r"[\w:./-]+", " ".join(calls)), "prepare"} if calls else set()
    in_image = packages.reached(workspace, named)
    installed = packages.reached(workspace, _ON_INSTALL)
    return {
        **dict.fromkeys(in_image, "a Dockerfile runs it, and may not copy single-flight-run"),
        **dict.fromkeys(installed, "it runs when the package is installed"),
    }


def in_images(plan: Plan, folders: list[Path], programs: list[str]) -> list[str]:
    """The arguments of each call that the project's Dockerfiles make of the programs."""
    places = {*plan.folders, *folders}
    files = [file for folder in places for name in _DOCKERFILES for file in folder.glob(name)]
    text = "\n".join(file.read_text("utf-8", "replace") for file in files if file.is_file())
    text = re.sub(r"\\\r?\n|(?m:^\s*#.*)", " ", text)
    text = re.sub(r"\b(?:apt(?:-get)?|apk|dnf|yum) [^&;\n]*", "", text)  # These only install them.
    return re.findall(rf"(?<![\w-])(?:{'|'.join(programs)})\b([^&;\n]*)", text)
