"""Reads a tsconfig.json, with all that it extends."""

import json
import os
import re
from typing import Any

from single_flight import api

_STRING = r'("(?:[^"\\\n]|\\.)*")'
_PATHS = ("baseUrl", "outDir", "declarationDir", "outFile", "rootDir", "tsBuildInfoFile")
_PATH_LISTS = ("rootDirs", "typeRoots")


class Project:
    """One tsconfig.json. Every path in it is made absolute."""

    def __init__(self, path: str, memo: api.Memo) -> None:
        self._memo = memo
        self.folder = os.path.dirname(path)
        self.configs: list[str] = []
        self.complete = True  # False if it extends a file that cannot be found.
        self.options: dict[str, Any] = {"allowJs": os.path.basename(path) == "jsconfig.json"}
        self.listed: dict[str, list[str]] = {}  # `files` and `include`
        self.mappers: list[str] = []  # The packages in `contentMappers`.
        self.mapped: list[str] = []  # The file extensions that they add, with no dot.
        self._paths_folder = self.folder
        try:
            own = self._apply(path, ())
            self.references = [
                self._path(each["path"], path) for each in own.get("references") or ()
            ]
            # Names that are imported without being written, and spellings of each import.
            self.implied = [*map(os.fspath, self.options.get("types") or ())]
            self.implied += filter(None, [os.fspath(self.options.get("jsxImportSource") or "")])
            self.implied += self.mappers
            self.variants = [*map(os.fspath, self.options.get("moduleSuffixes") or [""])]
            base = self.options.get("baseUrl") or self._paths_folder
            self.aliases = {
                alias: [self._path(target, f"{base}/") for target in targets]
                for alias, targets in (self.options.get("paths") or {}).items()
            }
        except TypeError, AttributeError, KeyError:
            raise api.UsageError(f"{self.configs[-1]}: a setting has the wrong type") from None
        if not self.listed:
            self.listed["include"] = [self.folder]

    def _apply(self, path: str, chain: tuple[str, ...]) -> dict[str, Any]:
        if path in chain:
            raise api.UsageError(f"{path}: it extends itself")
        self.configs.append(path)
        config = _parse(path, self._memo.read(path))
        bases = config.get("extends") or []
        for name in [bases] if isinstance(bases, str) else bases:
            if base := self._locate(name, os.path.dirname(path)):
                self._apply(base, (*chain, path))
            else:
                self.complete = False
        for name, value in (config.get("compilerOptions") or {}).items():
            if name in _PATHS and value:
                value = self._path(value, path)
            elif name in _PATH_LISTS and value:
                value = [self._path(each, path) for each in value]
            elif name == "paths":
                self._paths_folder = os.path.dirname(path)
            self.options[name] = value
        for name in ("files", "include"):
            if isinstance(config.get(name), str):
                raise api.UsageError(f"{path}: {name} must be a list")
            if config.get(name) is not None:
                self.listed[name] = [self._path(each, path) for each in config[name]]
        for mapper in config.get("contentMappers") or ():
            self.mappers.append(os.fspath(mapper["package"]))
            extensions = mapper.get("extensions") or self._default_extensions(mapper["package"])
            self.mapped += [extension.removeprefix(".") for extension in extensions]
        return config

    def _default_extensions(self, package: str) -> list[str]:
        if not (path := self._locate(f"{package}/package.json", self.folder)):
            return []
        settings = _parse(path, self._memo.read(path)).get("typescript") or {}
        return list((settings.get("contentMapper") or {}).get("extensions") or ())

    def _path(self, written: str, config: str) -> str:
        written = written.replace("${configDir}", self.folder).replace("\\", "/")
        return os.path.normpath(os.path.join(os.path.dirname(config), written))

    def _locate(self, name: str, folder: str) -> str | None:
        in_packages = [f"{up}/node_modules/{name}" for up in api.ancestors(folder)]
        for path in [os.path.join(folder, name)] if name.startswith((".", "/")) else in_packages:
            for candidate in (path, f"{path}.json", f"{path}/tsconfig.json"):
                if self._memo.watch(candidate) and os.path.isfile(candidate):
                    return os.path.realpath(candidate)
        return None


def _parse(path: str, data: bytes) -> dict[str, Any]:
    """JSON with comments and trailing commas. Line numbers stay as they were."""

    def kept(match: re.Match[str]) -> str:
        return match[1] or "\n" * match[0].count("\n")

    try:
        text = re.sub(_STRING + r"|//.*|/\*(?s:.*?)\*/", kept, data.decode("utf-8-sig"))
        config = json.loads(
            re.sub(_STRING + r"|,(?=\s*[]}])", kept, text) if text.strip() else "{}"
        )
    except UnicodeDecodeError:
        raise api.UsageError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise api.UsageError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(config, dict):
        raise api.UsageError(f"{path}: it must hold an object")
    return config
