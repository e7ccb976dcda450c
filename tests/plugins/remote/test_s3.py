"""A real S3 server, behind a proxy that counts and holds requests."""

import contextlib
import json
import os

import pytest

from harness import need, until
from minio import PASSWORD, client_environment, serving
from proxy import Proxy
from single_flight.testing import StoreConformance
from single_flight_remote.settings import Settings
from single_flight_remote.store import SharedStore

# On a busy machine the server may be slow, and no test but the one of giving up may depend on that.
PATIENT = """
from single_flight_remote.bucket import Request
answer = Request.answer
Request.answer = lambda request, seconds: answer(request, 600)
"""


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with serving(need("minio"), tmp_path_factory.mktemp("minio")) as port:
        yield port


@pytest.fixture
def proxy(project, machine, minio):
    with contextlib.closing(Proxy(minio)) as made:
        project.env |= client_environment(made.port)
        project.env = {name: value for name, value in project.env.items() if value is not None}
        project.env["SINGLE_FLIGHT_STORE"] = f"s3://bucket/{os.urandom(4).hex()}"
        project.env["PYTHONPATH"] = str(project.folder / "site")
        (project.folder / "site").mkdir()
        (project.folder / "site/sitecustomize.py").write_text(PATIENT)
        yield made


class TestBucket(StoreConformance):
    @pytest.fixture
    def new_store(self, minio, monkeypatch):
        for name, value in client_environment(minio).items():
            monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name)
        monkeypatch.setattr("single_flight_remote.lookup.PATIENCE", 60)
        settings = Settings(f"s3://bucket/{os.urandom(4).hex()}", writes=True)
        return lambda: SharedStore(settings)


def test_a_herd_makes_one_lookup_and_one_download(project, machine, proxy):
    build = ["sh", "-c", "mkdir -p out; head -c 6000000 /dev/urandom > out/a"]
    call = project.task("command", build, outputs="out")
    project.run(call)
    laptop = machine()
    project.write("input.txt", "a newer result, with other reads")
    project.git("clean", "-fdq", "out")
    project.run(call)
    proxy.requests.clear()
    herd = [project.start(call, **laptop) for _ in range(3)]
    assert [caller.finish().how for caller in herd] == ["reused"] * 3, herd
    assert proxy.methods == ["GET"] * 3
    assert (laptop["cwd"] / "out/a").stat().st_size == 6_000_000


@pytest.mark.parametrize("way", ["command", "function"])
def test_only_team_locks_wait_for_the_upload(project, machine, proxy, postgres, way):
    project.env["SINGLE_FLIGHT_POSTGRES"] = postgres.new_database()
    call = project.task(way, reuse=True, lock=["team:check", "db"])
    project.commit()
    project.hold()
    proxy.held = {"PUT"}
    leader = project.start(call)
    project.started()
    follower = project.start(call).says("joined")
    other = project.start(call, **machine()).says("lock team:check")
    project.release()
    until(lambda: "PUT" in proxy.methods)
    assert follower.finish().status == 0
    assert project.run(["single-flight", "run", "--lock=db", "--", "true"]).status == 0
    assert (leader.process.poll(), other.process.poll()) == (None, None)
    proxy.held = set()
    assert (leader.finish().status, other.finish().how, project.executions) == (0, "reused", 1)


def test_a_silent_store_is_given_up_for_all_callers(project, proxy):
    del project.env["PYTHONPATH"]
    proxy.held = {"GET", "PUT"}
    for word in ("one", "two"):
        caller = project.run(project.task("command", ["echo", word], reuse=True))
        assert (caller.status, caller.out, len(caller.err.splitlines())) == (0, f"{word}\n", 2)
        assert "did not answer in time" in caller.err
    assert proxy.methods == ["GET"]


def test_a_refusal_costs_one_line_and_shows_no_credential(project, proxy):
    call, doctor = (
        project.task("command", ["true"], reuse=True),
        ["single-flight", "doctor", "--json"],
    )
    cases = {
        "it refuses access": {"AWS_SECRET_ACCESS_KEY": f"not-{PASSWORD}"},
        "no password in it": {"SINGLE_FLIGHT_STORE": f"s3://dummy:{PASSWORD}@bucket"},
    }
    for words, env in cases.items():
        project.write("input.txt", words)
        caller = project.run(call, env=env)
        assert (caller.status, len(caller.err.splitlines())) == (0, 2) and words in caller.err
        assert PASSWORD not in caller.err
    assert not any(
        PASSWORD.encode() in p.read_bytes() for p in project.cache.rglob("*") if p.is_file()
    )
    for env, count in (({"SINGLE_FLIGHT_STORE": "s3://missing"}, 1), ({}, 0)):
        found = json.loads(project.run(doctor, env=env).out)["findings"]
        problems = [each["problem"] for each in found if each["kind"].endswith("-store")]
        assert len(problems) == count and all("bucket does not exist" in each for each in problems)
