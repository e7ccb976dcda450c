"""The installed packages that patch-package edits in place, which no record of an install shows."""

import os
import re

from single_flight import api

_PACKAGE = rb"(?m)^(?:diff --git a|\+\+\+ b)/((?:node_modules/(?:@[^/\s]+/)?[^/\s]+/)+)"


def patched_packages(project: str, memo: api.Memo) -> list[str]:
    folders = ["patches", *memo.parse(f"{project}/package.json", _patch_folders)]
    patches = [
        f"{project}/{folder}/{name}"
        for folder in folders
        for name in memo.names(f"{project}/{folder}")
        if name.endswith(".patch")
    ]
    return [f"{project}/{package}" for path in patches for package in memo.parse(path, _packages)]


def _patch_folders(manifest: bytes) -> list[str]:
    return list(map(os.fsdecode, re.findall(rb"--patch-dir[= ]'?([^\s'\"]+)", manifest)))


def _packages(patch: bytes) -> list[str]:
    found = re.findall(_PACKAGE, patch)
    return sorted({os.fsdecode(package).rstrip("/") for package in found})
