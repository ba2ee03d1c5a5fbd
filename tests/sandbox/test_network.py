"""The network of cases. It is tried within namespaces of the test's own, which lead nowhere."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from plasticity import InputError
from plasticity.sandbox.linux.proxy import ALLOWED, may_reach
from tests.support.cases import cases, judged, play
from tests.support.walls import run_walled

HERE, FAR, PRIVATE = "198.51.100.1", "198.51.100.2", "10.9.9.2"
SERVER = """
import http.server, os
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200), self.end_headers(), self.wfile.write(b"page" + self.path.encode())
server = http.server.HTTPServer(("", 8000), Page)
print(flush=True)
server.serve_forever()
"""
FETCH = """
import http.client, os, socket, sys, urllib.parse
how, host = sys.argv[1:]
proxy = urllib.parse.urlsplit(os.environ.get("http_proxy", "//localhost:1")).netloc
line = http.client.HTTPConnection(f"{host}:8000" if how == "direct" else proxy, timeout=20)
if how == "tunnel":
    line.set_tunnel(host, 8000)
try:
    line.request("GET", f"http://{host}:8000/a" if how == "plain" else "/a")
    reached = line.getresponse().read() == b"page/a"
except OSError:
    reached = False
print(*sys.argv[1:] * reached, end="\\n" * reached)
sys.exit(not reached)
"""


def test_the_network_is_off_unless_asked_for_and_never_reaches_the_host(tmp_path):
    walls = ["--unshare-net"]
    if os.geteuid() != 0:
        walls += ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]
    run_walled(walls, "tests.sandbox.test_network", tmp_path)


@pytest.mark.parametrize(
    "address",
    ["169.254.169.254", "::ffff:127.0.0.1", "::1", "0.0.0.0", "fd00:ec2::254", "100.100.100.200"],
)
def test_some_addresses_cannot_even_be_allowed(address, monkeypatch):
    monkeypatch.setattr("socket.socket", None)  # the list alone must decide
    monkeypatch.setenv(ALLOWED, "mirror")
    assert not may_reach("mirror", address)


def start_servers(stack):
    """One on this host, and one on a host at the far end of a cable."""
    for prefix in ([], ["unshare", "--net"]):
        server = subprocess.Popen([*prefix, sys.executable, "-c", SERVER], stdout=subprocess.PIPE)
        stack.callback(server.wait)
        stack.callback(server.kill)
        server.stdout.readline()
    there = f"nsenter --net=/proc/{server.pid}/ns/net"
    for command in [
        f"ip link add near type veth peer name far netns {server.pid}",
        *(f"ip address add {address}/24 dev near" for address in (HERE, "10.9.9.1")),
        *(f"{there} ip address add {address}/24 dev far" for address in (FAR, PRIVATE)),
        "ip link set near up",
        f"{there} ip link set far up",
    ]:
        subprocess.run(command.split(), check=True)


def try_each_setting(folder):
    files = {"environment/fetch.py": FETCH}
    fetch, hosts = f"python3 fetch.py plain {FAR}", f"{FAR} {HERE} {PRIVATE} 127.0.0.1 localhost"
    each_way = "for how in direct plain tunnel; do python3 fetch.py $how $h; done"
    survey = f"for h in {hosts}; do {each_way}; done; :"
    test = f"test -e out.txt && {fetch}"

    offline = cases(folder, test, files, setup=f"{fetch} > fetched")
    output, finished = play(offline, f"{fetch}; cat fetched; touch out.txt")
    assert (output, finished.play.outcome.score) == (f"plain {FAR}\n", 0)

    output, finished = play(cases(folder, test, files, network="tests"), f"{fetch}; touch out.txt")
    assert (output, finished.play.outcome.score) == ("", 100)

    online = cases(folder, test, files, network="agent")
    assert play(online, survey)[0] == f"plain {FAR}\ntunnel {FAR}\n"
    os.environ[ALLOWED] = f"{PRIVATE},{HERE},10.9.9.1"
    allowed = f"for h in {HERE} 10.9.9.1 {PRIVATE}; do python3 fetch.py plain $h; done"
    assert play(online, allowed)[0] == f"plain {PRIVATE}\n"

    files["task.toml"] = "environment.allow_internet = false"
    assert judged(cases(folder, test, files, network="agent"), "touch out.txt")[0] == 0
    files["task.toml"] = "agent.network_mode = 'allowlist'"
    with pytest.raises(InputError, match="'allowlist', which we cannot honour"):
        judged(cases(folder, test, files, network="agent"))


if __name__ == "__main__":
    with ExitStack() as servers:
        start_servers(servers)
        try_each_setting(Path(sys.argv[1]))
