import pytest

from single_flight_node import plugin

NAMES = {
    "npm run check": "check",
    "npm -s run-script check -- --filter x": "check",
    "npm t": "test",
    "pnpm check": "check",
    "pn check": "check",
    "pnpm -w run check": "check",
    "corepack yarn check": "check",
    "bun run check": "check",
    "pnpm --filter web dev": "web:dev",
    "npm run dev --workspace=web": "web:dev",
    "yarn workspace web run dev": "web:dev",
    "npm install": None,
    "npm run": None,
    "pnpm add check": None,
    "pnpm exec tsc": None,
    "yarn": None,
    "tsc": None,
}


def test_a_managers_command_is_named_after_its_script():
    assert {line: plugin.single_flight_name(line.split(), {}) for line in NAMES} == NAMES


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("single-flight run -- tsc", "check"),
        ("some-agent", None),
        ("single-flight run -- sh all.sh", None),
        ("single-flight run -- tsc & single-flight run -- vite", None),
    ],
)
def test_a_command_takes_the_name_only_of_a_script_that_is_about_it(script, name):
    env = {"npm_lifecycle_event": "check", "npm_lifecycle_script": script}
    assert plugin.single_flight_name(["tsc"], env) == name


@pytest.mark.parametrize(
    ("tail", "number"),
    [
        (b'\x1b[2K\x1b[31merror\x1b[39m Command failed with signal "SIGTERM".\r\n', 15),
        (b"npm ERR! signal SIGKILL\n", 9),
        (b"The command failed in workspace a@workspace:a with exit code 129\n", 1),
        (
            b"[ELIFECYCLE] Command failed with exit code 2.\n"
            b"[ELIFECYCLE] Command failed with signal SIGTERM.\n"
            b"Error: ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL\n",
            None,
        ),
        (b"Exit code: 137\n", 9),
        (b"Killed\n", "its launcher reports a kill like any failure"),
        (b"error Command failed with exit code 2.\n", None),
        (b'expected: error Command failed with signal "SIGKILL".\n', None),
        (b'error Command failed with signal "SIGKILL".\n' + b"more tests\n" * 20, None),
    ],
)
def test_a_kill_is_told_from_a_failure(tail, number):
    assert plugin.single_flight_killed(tail=tail) == number
