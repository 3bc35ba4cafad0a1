import itertools
import json
import os
import random
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from served_runs import ROWS, command, pet_run

from labelmend.api.review import review
from labelmend.decisions import Decisions
from labelmend.errors import InputError

KILLS = int(os.environ.get("LABELMEND_KILLS", 3))


def call(link, path, body=None, **headers):
    data = None if body is None else json.dumps(body).encode()
    request = Request(link.replace("/?", f"/api/{path}?"), data, headers)
    with build_opener(ProxyHandler({})).open(request, timeout=30) as reply:
        return json.load(reply)


def test_a_killed_server_loses_no_saved_step_and_saves_no_half(tmp_path):
    folder, moments = pet_run(tmp_path), random.Random(0)
    labels = itertools.cycle(["cat", "dog", "fox"])
    for _ in range(KILLS):
        before = Decisions(folder).standing
        versions, saved = before.version.tolist(), before.entries["step"].nunique()
        with command(folder) as (server, link), pytest.raises((OSError, HTTPException)):  # noqa: PT012
            edition = {"X-Edition": call(link, "state")["edition"]}
            for step, label in enumerate(labels):
                choice = {"action": "label", "label": label}
                choices = [choice | {"row": r, "version": v} for r, v in enumerate(versions)]
                cards = call(link, "decide", {"choices": choices}, **edition)["cards"]
                versions, saved = [card["version"] for card in cards], saved + 1
                if step == 0:
                    threading.Timer(moments.uniform(0, 0.2), server.kill).start()
        after = Decisions(folder).standing
        assert len(after.entries) in (saved * ROWS, (saved + 1) * ROWS)
        assert len(set(after.labels)) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a running process.")
def test_a_disk_that_takes_no_more_is_said_and_loses_nothing(tmp_path):
    from resource import RLIM_INFINITY, RLIMIT_FSIZE, prlimit

    folder = pet_run(tmp_path, ids=np.array([f"{row:0200}" for row in range(ROWS)], object))
    Decisions(folder).record({0: "cat"})
    body = {"choices": [{"row": row, "version": 0, "action": "remove"} for row in range(1, ROWS)]}
    with command(folder) as (server, link):
        edition = {"X-Edition": call(link, "state")["edition"]}
        for room in (0, 5000, folder.decisions_db.stat().st_size):
            prlimit(server.pid, RLIMIT_FSIZE, (room, RLIM_INFINITY))
            with pytest.raises(OSError, match="503"):
                call(link, "decide", body, **edition)
            assert call(link, "state")["decided"] == 1
        prlimit(server.pid, RLIMIT_FSIZE, (RLIM_INFINITY, RLIM_INFINITY))
        call(link, "decide", body, **edition)
    assert Decisions(folder).standing.decided.all()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process.")
def test_ctrl_c_leaves_no_traceback(tmp_path):
    with command(pet_run(tmp_path)) as (server, link):
        assert link.startswith("http://127.0.0.1:")
        assert call(link, "state")["rows"] == ROWS
        server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=20)[1]
        assert server.returncode in (0, 130)


def test_the_real_server_checks_the_token_the_host_and_the_origin(tmp_path):
    def status(method, target, **headers):
        with closing(HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
            connection.putrequest(method, target, skip_host=True)
            for name, value in headers.items():
                connection.putheader(name.replace("_", "-"), value)
            connection.endheaders()
            return connection.getresponse().status

    with review(pet_run(tmp_path).path, port=0) as server:
        own, link = f"127.0.0.1:{server.port}", "/?" + server.url.partition("?")[2]
        assert status("GET", link, Host=own) == 200
        for request in ["GET /", "GET /?token=", "HEAD //api/state", "OPTIONS *", "PUT /none"]:
            assert status(*request.split(), Host=own) == 401
        assert status("GET", link) in (400, 403)  # Newer waitress itself refuses no Host.
        assert status("GET", link, Host="labelmend.invalid", X_Forwarded_Host=own) == 403
        assert status("GET", link, Host=own, Origin="http://labelmend.invalid") == 403


def test_a_taken_port_is_named_and_a_closed_server_frees_its_own(tmp_path):
    folder = pet_run(tmp_path)
    with review(folder.path, port=0) as server, pytest.raises(InputError, match="--port"):
        review(folder.path, port=server.port)
    socket.create_server(("127.0.0.1", server.port)).close()


def test_the_page_needs_no_torch():
    check = "import sys, labelmend.api.review; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
