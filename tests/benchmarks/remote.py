"""Measures hits from a shared store on loopback: `python tests/benchmarks/remote.py`

It needs `minio` on PATH. Each call starts with no outputs and an empty local store. We fetch from
MinIO, and turbo from a server of its own HTTP API that answers from memory. Both go through the
same proxy, which counts requests and delays each.
"""

import argparse
import contextlib
import http.server
import itertools
import shutil
import statistics
import sys
import tempfile
import threading
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from arena import Arena
from tools import REPOSITORY, install

from minio import client_environment, serving
from proxy import Proxy

US = "single-flight"
_LOCAL_STORES = {US: "../cache/store", "turbo": ".turbo/cache"}
_OTHER_RESULTS = 10  # Of the same identity, with other reads, and newer than the one that serves.


class TurboCache(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path = self.path.partition("?")[0]
        status = b'{"status": "enabled"}' if path.endswith("/status") else None
        self._answer(self.server.artifacts.get(path, status))

    do_HEAD = do_GET

    def do_PUT(self):
        self.server.artifacts[self.path.partition("?")[0]] = self._body()
        self._answer(b'{"urls": []}')

    def do_POST(self):
        self._body()
        self._answer(b"{}")

    def log_message(self, *_):
        pass

    def _body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def _answer(self, data):
        self.send_response(404 if data is None else 200)
        self.send_header("Content-Length", str(len(data or b"")))
        self.end_headers()
        if data and self.command != "HEAD":
            self.wfile.write(data)


@contextlib.contextmanager
def servers(folder):
    """Gives the proxy in front of each tool's server."""
    with (
        serving(shutil.which("minio") or sys.exit("minio is not on PATH"), folder) as port,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), TurboCache) as turbo,
        contextlib.closing(Proxy(port)) as ours,
        contextlib.closing(Proxy(turbo.server_port)) as theirs,
    ):
        turbo.artifacts = {}
        threading.Thread(target=turbo.serve_forever, daemon=True).start()
        yield {US: ours, "turbo": theirs}
        turbo.shutdown()


def arena_for(folder, tools, proxies, files, learn):
    """A project whose task builds so many files, with its result in both stores."""
    arena = Arena(folder, tools, 200, f'mkdir -p dist; cp -R "{folder}/built/." dist', ["dist"])
    for number in range(files):
        file = folder / f"built/{number // 50}/{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"export const n{n} = {n * number}\n" for n in range(100)))
    env = arena.env | client_environment(proxies[US].port)
    arena.env = {name: value for name, value in env.items() if value is not None} | {
        "SINGLE_FLIGHT_STORE": f"s3://bucket/{folder.name}",
        "SINGLE_FLIGHT_STORE_WRITE": "1",
        "SINGLE_FLIGHT_LEARN": str(int(learn)),
        "TURBO_API": f"http://127.0.0.1:{proxies['turbo'].port}",
        "TURBO_TEAM": "bench",
        "TURBO_TOKEN": "dummy",
    }
    for tool in proxies:
        cold_call(arena, tool)
    return arena


def cold_call(arena, tool):
    for path in ("dist", _LOCAL_STORES[tool]):
        shutil.rmtree(arena.root / path, ignore_errors=True)
    return arena.time(tool)


def hits(arena, proxies, files, latency, rounds):
    """Each tool's median milliseconds, requests and round trips. Tools take turns."""
    times, executions = {tool: [] for tool in proxies}, arena.executions
    for _ in range(rounds):
        for tool, proxy in proxies.items():
            proxy.latency, proxy.requests = latency, []
            times[tool].append(cold_call(arena, tool))
            assert arena.executions == executions, f"{tool} ran the task"
            assert sum(path.is_file() for path in arena.root.glob("dist/**/*")) == files
    return [
        f"{statistics.median(times[tool]) * 1000:.0f} ms, {len(proxy.requests)} requests"
        + (f", {proxy.round_trips()} round trips" if latency else "")
        for tool, proxy in proxies.items()
    ]


def rows(folder, tools, proxies, rounds):
    for files, name in itertools.product((1, 5_000), ("assumed", "learned")):
        for proxy in proxies.values():
            proxy.latency = 0
        arena = arena_for(folder / f"{name}{files}", tools, proxies, files, name == "learned")
        label = f"restoring 5,000 files, {name} reads"
        if files == 1:
            label = f"a hit among {_OTHER_RESULTS + 1} results, {name} reads"
            read = arena.folder / "built/0/0.js"
            was = read.read_text()
            for _ in range(_OTHER_RESULTS):
                read.write_text(arena.edit())
                cold_call(arena, US)
            read.write_text(was)
            (arena.root / "src/edited.py").write_text("")
        for latency in (0, 0.05):
            yield f"{label}, +{latency * 1000:.0f} ms", hits(arena, proxies, files, latency, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--tools", type=Path, default=REPOSITORY / ".benchmark_cache/tools")
    options = parser.parse_args()
    rounds, tools = options.rounds, options.tools.absolute()
    install(tools)
    with tempfile.TemporaryDirectory() as folder, servers(Path(folder, "minio")) as proxies:
        print(f"| | {' | '.join(proxies)} |\n|---|--:|--:|")
        for label, cells in rows(Path(folder), tools, proxies, rounds):
            print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
