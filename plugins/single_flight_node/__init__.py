"""npm, pnpm, Yarn, bun and TypeScript. The guard loads this data, so the hooks are in `plugin`."""

lazy from single_flight import api

_NPX = "-p --package -c --call -w --workspace --prefix --cache --registry --loglevel"
_WATCH_BY_EITHER_FLAG = "ava babel mocha rollup sass swc tailwindcss tsc tsdown tsgo vite vue-tsc"
_WATCH_BY_LONG_FLAG = "bun deno esbuild jest ng node npm pnpm svelte-check tsup yarn"

TOOLS: api.Tools = {
    "aliases": {"pn": "pnpm", "pnx": "pnpx"},
    "interpreters": "node deno bun tsx",
    "package_managers": "bun npm pnpm yarn",
    "launchers": {
        **dict.fromkeys(("corepack", "cross-env"), ""),
        **dict.fromkeys(("npm", "npx"), _NPX),
        "bun": "--cwd -F --filter -p --package",
        "bunx": "-p --package",
        "fnm": "--using",
        "pnpm": "-C --dir -F --filter --package --reporter --workspace-concurrency --loglevel "
        "--filter-prod --resume-from --store-dir --test-pattern --changed-files-ignore-pattern",
        "pnpx": "--package",
        "volta": "--node --npm --pnpm --yarn --env",
        "yarn": "--cwd -p --package",
    },
    "subcommands": {
        "bun": ("x",),
        "fnm": ("exec",),
        "npm": ("exec", "x"),
        "pnpm": ("exec", "dlx", "recursive exec"),
        "volta": ("run",),
        "yarn": ("exec", "dlx"),
    },
    "take_assignments": "cross-env",
    "take_a_version": "bun bunx corepack npm npx pnpm pnpx",
    "endless": {
        **dict.fromkeys(_WATCH_BY_EITHER_FLAG.split(), "-w --watch"),
        **dict.fromkeys(_WATCH_BY_LONG_FLAG.split(), "--watch"),
        "nodemon": "*",
        "playwright": "--debug --ui",
        "turbo": "watch",
        "tsx": "watch --watch",
        "vitest": "-w --watch watch dev",
        "webpack": "-w --watch watch",
    },
    "writing": {
        **dict.fromkeys(("ava", "bun", "jest", "npm", "playwright", "pnpm", "yarn"), "-u"),
        "prettier": "-w",
        "vitest": "-u --update",
    },
    "argument_variables": "npm_lifecycle_script",
    "script_variables": "npm_lifecycle_event",
    "settings_files": "package.json",
    "runs_settings": r"\b(npm|pnpm|pn|yarn|bun)\b",
    "unseen_cache": r"--only-?[fF]ailures\b|\bjest\b.* -f\b",  # Jest's is in a temporary folder.
    "code_asks_git": r"isomorphic-git",
    "reads_reports": r"\b(nyc|c8)[\"',\s]+(report|xml|html|json|lcov|combine|check-coverage)\b",
    "caches": {r"--last-failed\b": "test-results/.last-run.json"},
}
