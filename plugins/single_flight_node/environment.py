"""Takes out of the environment what tells one package manager from another."""

import os
import re

_PLUMBING = """
    INIT_CWD PROJECT_CWD BERRY_BIN_FOLDER YARN_WRAP_OUTPUT PNPM_SCRIPT_SRC_DIR PNPM_PACKAGE_NAME
    COREPACK_ROOT COREPACK_ENABLE_DOWNLOAD_PROMPT npm_command npm_execpath npm_node_execpath
    npm_lifecycle_script pnpm_config_verify_deps_before_run NODE_RUN_PACKAGE_JSON_PATH
    BUN_INTERNAL_SCRIPTS_OF_COMMANDS
"""
# Settings that a manager exports unasked. Any other may be a flag for the script, so it counts.
_SETTINGS = """
    argv user_agent loglevel reporter npm_version node_gyp prefix global_prefix local_prefix
    globalconfig userconfig cache cafile noproxy strict_ssl registry _jsr_registry allow_scripts
    frozen_lockfile verify_deps_before_run bin_links ignore_optional ignore_scripts save_prefix
    init_module init_license init_version version_commit_hooks version_git_message
    version_git_sign version_git_tag version_tag_prefix update_notifier fund audit color progress
    global_ignore_file omit_lockfile_registry_resolved yes
"""
# All managers export these. The rest of `npm_package_*` is more of package.json, which counts.
_PACKAGE = ("npm_package_name", "npm_package_version", "npm_package_config_")
_HELPERS = r"(node-gyp-bin|/yarn--\d+-[\d.e-]+)$"


def normalise(env: dict[str, str]) -> None:
    if "PATH" in env:
        shims = env.get("BERRY_BIN_FOLDER")  # Made anew for each script, from what is installed.
        folders = env["PATH"].split(os.pathsep)
        kept = (folder for folder in folders if folder != shims and not re.search(_HELPERS, folder))
        env["PATH"] = os.pathsep.join(kept)
    if env.get("NODE") == env.get("npm_node_execpath"):
        env.pop("NODE", None)  # The program that PATH leads to counts already.
    if "npm_config_npm_version" in env and env.get("COLOR") in ("0", "1"):
        del env["COLOR"]
    script = env.get("NODE_RUN_SCRIPT_NAME")
    if script and env.setdefault("npm_lifecycle_event", script) == script:
        del env["NODE_RUN_SCRIPT_NAME"]
    names = [*_PLUMBING.split(), *(f"npm_config_{name}" for name in _SETTINGS.split())]
    for name, value in env.items():  # Yarn 1 exports a missing name or version as empty.
        if name.startswith("npm_package_") and not (value and name.startswith(_PACKAGE)):
            names.append(name)
    for name in names:
        env.pop(name, None)
