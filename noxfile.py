import nox

from single_flight import single_flight

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.sessions = ["lint", "typecheck", "tests"]


@nox.session
@single_flight(reuse=True, reuse_failures=True)
def lint(session):
    session.install("-e", ".", "ruff", "import-linter")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports")


@nox.session
@single_flight(reuse=True, reuse_failures=True)
def typecheck(session):
    session.install("-e", ".[invoke,nox,postgres,remote]", "mypy", "pytest", "types-psutil")
    for platform in ("linux", "darwin", "win32"):
        session.run("mypy", f"--platform={platform}", f"--cache-dir=.mypy_cache/{platform}")


@nox.session
@single_flight(reuse=True, learn=False)  # The tests trace processes themselves.
def tests(session):
    session.install("-e", ".[dev]")
    session.run("pytest", "-n", "4", "--dist", "worksteal", *session.posargs)


@nox.session
@single_flight(reuse=True, learn=False)
def windows(session):
    """The tests that apply to Windows, under Wine. It needs `wine` and `micromamba`."""
    session.install("uv")
    tests = session.posargs or ["-n", "2", "@tests/windows/selection.txt"]
    session.run("python", "tests/windows/wine.py", str(session.cache_dir / "windows"), *tests)
