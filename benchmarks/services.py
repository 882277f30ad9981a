"""Real servers, processes and a browser for tests and benchmarks. Everything listens on the loopback address."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil

COMMAND = [sys.executable, "-m", "airfoilgen"]
fetch = build_opener(ProxyHandler({})).open


def status_of(url, body=None, method=None, **headers):
    """The HTTP status of a request, which posts `body` as JSON if there is one."""
    content = None if body is None else json.dumps(body).encode()
    try:
        return fetch(Request(url, content, {"Content-Type": "application/json", **headers}, method=method)).status
    except HTTPError as error:
        return error.code


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_for(condition, seconds=180, pause=0.2):
    """The first true result of `condition`, which may fail to connect meanwhile."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(pause)
    raise TimeoutError(f"gave up after {seconds} s")


@contextmanager
def running(arguments, log, **environment):
    """A process whose whole tree is killed on exit."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with Path(log).open("ab") as output:
        process = subprocess.Popen(
            list(map(str, arguments)),
            stdout=output,
            stderr=output,
            cwd=Path(log).parent,
            env=os.environ | {"PATH": path} | environment,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        for member in family(process):
            with suppress(psutil.Error):
                member.send_signal(signal.SIGKILL)
        process.wait()


def family(process):
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def survivors(members, seconds):
    """The command lines of those processes that are still running after this long. They are then killed."""

    def alive():
        found = []
        for member in members:
            with suppress(psutil.NoSuchProcess):
                if member.is_running() and member.status() != psutil.STATUS_ZOMBIE:
                    found.append((member, member.cmdline()))
        return found

    with suppress(TimeoutError):
        wait_for(lambda: not alive(), seconds)
    left = alive()
    for member, _ in left:
        member.kill()
    return [command for _, command in left]


def addresses(process):
    """Every address that a process tree listens on or talks to."""
    found = set()
    for member in family(process):
        with suppress(psutil.Error):
            found |= {end.ip for link in member.net_connections("inet") for end in (link.laddr, link.raddr) if end}
    return found


@contextmanager
def object_store(folder, *more_arguments):
    """SeaweedFS's S3 server. Yields the address of a new bucket."""
    from pyarrow import fs

    options = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(options, free_ports(len(options)), strict=True))
    arguments = [
        shutil.which("weed"),
        "server",
        "-s3",
        f"-dir={folder}",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
    ]
    arguments += [
        "-master.volumeSizeLimitMB=256",
        "-s3.port.iceberg=0",
        *more_arguments,
        *(f"{option}={port}" for option, port in ports.items()),
    ]
    keys = {"AWS_ACCESS_KEY_ID": "airfoils", "AWS_SECRET_ACCESS_KEY": "not-a-secret"}
    with (
        mock.patch.dict(os.environ, keys, AWS_EC2_METADATA_DISABLED="true"),
        running(arguments, Path(folder) / "weed.log"),
    ):
        place = f"127.0.0.1:{ports['-s3.port']}"
        query = f"endpoint_override={place}&scheme=http&region=us-east-1&allow_bucket_creation=true"
        address = f"s3://shards/data?{query}"
        wait_for(lambda: fetch(f"http://{place}/status"))
        files, root = fs.FileSystem.from_uri(address)
        wait_for(lambda: files.create_dir(root) or True)
        yield address


@contextmanager
def browser_page(**options):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Pages may reach this machine's loopback address and nothing else.
        rules = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=rules)
        yield browser.new_page(viewport={"width": 1280, "height": 900}, **options)
        browser.close()
