"""Which variables count."""

import pytest


def differs(keys, first, second, **options):
    return keys.between(keys.read(env=first, **options), keys.read(env=second, **options))


COUNTED = """
    CI TZ LANG LC_ALL NODE_ENV PYTHONHASHSEED DJANGO_SETTINGS_MODULE DATABASE_URL PGHOST CC CFLAGS
    LD_PRELOAD VITE_URL CLAUDE_API_KEY GEMINI_API_KEY APP_SESSION_KEY npm_config_flag UNKNOWN
    SSH_HOST PROMPT AGENT AGENT_ID COLOR KITTY_URL STARSHIP_NAME API_PAGER UV CLOUDSDK_PROXY_PORT
"""


def test_all_that_may_matter_counts(keys):
    for name in COUNTED.split():
        assert differs(keys, {name: "1"}, {name: "2"}) == f"{name} differs"


def test_ignore_env(keys):
    one, two = ({"TICKET_ID": n, "TERM": n, "MAKELEVEL": n} for n in "12")
    assert differs(keys, one, two) == "TICKET_ID differs"
    assert differs(keys, one, two, ignore_env=["TICKET_*"]) == ""
    assert differs(keys, one, two, ignore_env=["*", "!TERM"]) == "TERM differs"
    assert differs(keys, one, two, ignore_env=["*", "!MAKELEVEL"]) == "MAKELEVEL differs"


@pytest.mark.parametrize(("name", "counts"), [("https_proxy", False), ("VITE_API_PROXY", True)])
def test_only_a_sandboxes_proxy_may_move(keys, name, counts):
    one, two = ({name: f"http://localhost:{port}"} for port in (3000, 4000))
    assert bool(differs(keys, one, two)) == counts


def test_two_sandboxed_sessions_of_claude_code_share(keys):
    def session(port, token):
        relay = f"socat - PROXY:localhost:%h:%p,proxyport={port},proxyauth=srt:{token}"
        return {
            "SANDBOX_RUNTIME": "1",
            "HTTPS_PROXY": f"http://srt:{token}@localhost:{port}",
            "GIT_SSH_COMMAND": f"ssh -o ControlPath=none -o ProxyCommand='{relay}'",
            "SRT_SSH_PROXY_COMMAND": f"connect {port} {token}",
            "CLOUDSDK_PROXY_PORT": str(port),
            "CLOUDSDK_PROXY_USERNAME": f"srt.{token}",
            "CLOUDSDK_PROXY_PASSWORD": token,
        }

    assert differs(keys, session(3128, "abc"), session(4128, "xyz")) == ""


def test_a_plain_word_is_ignored_with_the_value_that_a_launcher_gives_it(keys):
    assert differs(keys, {}, {"AGENT": "1", "PROMPT": "$P$G", "UV": "/usr/bin/uv"}) == ""


def test_the_worktrees_path_is_relative(keys, project):
    roots = [project.root, project.worktree("other")]
    assert not keys.between(*(keys.read(env={"DATA": f"{r}/data"}, folder=r) for r in roots))


def test_path_counts_by_what_it_resolves_to(keys, project):
    for name, version in (("a", 1), ("b", 2), ("same", 1)):
        tool = project.write(f"../tmp/{name}/tool", f"#!/bin/sh\necho {version}\n")
        tool.chmod(0o755)

    def path(*names):
        return {"PATH": ":".join(str(project.folder / "tmp" / name) for name in names)}

    assert differs(keys, path("a", "b"), path("missing", "a", "a")) == ""
    assert differs(keys, path("a"), path("same")) == ""
    assert differs(keys, path("a", "b"), path("b", "a")) == "PATH differs"
    assert differs(keys, path("a"), path("b"), ignore_env=["PATH"]) == ""


@pytest.mark.parametrize("interface", ["command", "make"])
def test_pass_env_gives_and_counts_only_what_it_names(project, interface):
    show = ["sh", "-c", "echo $APP_MODE/$APP_TOKEN/$OTHER/$HOME"]
    check = project.task(interface, show, reuse=True, pass_env=["APP_*", "!APP_TOKEN"])
    env = {"APP_MODE": "a", "APP_TOKEN": "1", "OTHER": "1", "HOME": str(project.folder / "home")}
    assert project.run(check, env=env).out == f"a///{env['HOME']}\n"
    assert project.run(check, env=env | {"APP_TOKEN": "2", "OTHER": "2"}).how == "reused"
    assert "APP_MODE differs" in project.run(check, env=env | {"APP_MODE": "b"}).err


def test_a_function_cannot_take_pass_env(project):
    call = project.run(project.task("function", pass_env=["CI"]))
    assert call.status and "pass_env is for commands" in call.err and "Traceback" not in call.err
