"""A real S3 server on loopback, with made-up credentials."""

import contextlib
import os
import socket
import subprocess
import urllib.request

from harness import until

PASSWORD = "open-sesame-4711"
_CLOUDS = ("AWS_", "GOOGLE_", "AZURE_")


def client_environment(port, inherited=os.environ):
    """Without credentials, a client would go looking for a cloud's metadata service."""
    return dict.fromkeys(name for name in inherited if name.startswith(_CLOUDS)) | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_REGION": "us-east-1",
        "NO_PROXY": "127.0.0.1",
    }


@contextlib.contextmanager
def serving(program, folder):
    """Gives the port of a server that has an empty bucket named `bucket`."""
    (folder / "data/bucket").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    env = {"MINIO_ROOT_USER": "dummy", "MINIO_ROOT_PASSWORD": PASSWORD, "HOME": str(folder)}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "PATH": os.defpath}
    argv = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def is_ready():
        assert server.poll() is None, (folder / "log").read_text()
        try:
            return opener.open(f"http://127.0.0.1:{port}/minio/health/cluster").close() or True
        except OSError as error:
            getattr(error, "close", list)()
            return False

    with open(folder / "log", "wb") as log:
        server = subprocess.Popen(argv, env=env, stdout=log, stderr=log)
    try:
        until(is_ready, "minio")
        yield port
    finally:
        server.kill()
        server.wait()
