import os
import select
import signal
import socket
import subprocess
import sys
import sysconfig
import threading
import time
from contextlib import ExitStack, chdir
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from plasticity import sandbox
from plasticity.sandbox import Container, Spec
from plasticity.sandbox.changes import Changes
from plasticity.sandbox.linux.host import PYTHON
from plasticity.tasks.cases.folder import files_layer
from tests.support.cases import add_image
from tests.support.doubling import ROOT
from tests.support.walls import run_walled

# Each guard is tried only on files, servers and processes that the test itself has made.
ATTEMPT = """
import fcntl, os, resource, socket
def works(code):
    try: exec(code, globals())
    except OSError: return False
    return True
"""
IN_IMAGE = """
from dataclasses import replace
from plasticity import sandbox
from plasticity.sandbox import Container, Spec
from plasticity.sandbox.changes import Changes
def open_sandbox(spec, service):
    container = Container(({image!r},), Changes().path, image=True)
    return sandbox.open_sandbox(replace(spec, container=container), service)
"""

open_sandbox = sandbox.open_sandbox


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return files_layer(add_image(tmp_path_factory.mktemp("image")).with_name("system"), "/")


@pytest.fixture(autouse=True, params=["bubblewrap", "landlock", "image"])
def back_end(request, monkeypatch, image):
    def open_in_image(spec):
        written = stack.enter_context(Changes())
        container = Container((image,), written, image=True, disk_bytes=256 << 20)
        return sandbox.open_sandbox(replace(spec, container=container))

    monkeypatch.setenv("PLASTICITY_SANDBOX", request.param.replace("image", "bubblewrap"))
    if request.param == "image":
        monkeypatch.setitem(globals(), "open_sandbox", open_in_image)
    with ExitStack() as stack:
        yield request.param


@pytest.fixture
def box(back_end):
    with open_sandbox(Spec()) as opened:
        yield opened


@pytest.fixture
def harness_command(back_end, image):
    """For a program of its own, whose `open_sandbox` is that of the back end."""
    start = "from plasticity.sandbox import Spec, open_sandbox"
    if back_end == "image":
        start = IN_IMAGE.format(image=image)
    return lambda code: [sys.executable, "-c", start + code]


def scratch(box):
    """In an image it is a link, which `collect` would not follow."""
    box.bash("rm -f scratch; mkdir -p scratch", 10)


def working(box, *attempts):
    """Those that raise no OSError."""
    result = box.python(f"{ATTEMPT}print(*filter(works, {attempts!r}), sep='\\n')", 30)
    assert not result.failed, result.output
    return result.output.strip().splitlines()


def test_host_files_programs_and_environment_are_hidden(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "planted")
    (tmp_path / "private").write_text("private")
    with open_sandbox(Spec()) as box, open_sandbox(Spec({"own/a": b""})) as other:
        files = [tmp_path / "private", __file__, pytest.__file__, f"{other.workspace}/own/a"]
        folders = [
            tmp_path,
            sysconfig.get_path("purelib"),
            f"{sysconfig.get_path('stdlib')}/site-packages/pip",
            "/usr/games",
        ]
        assert not working(box, *(f"open('{path}')" for path in files))
        assert not working(box, *(f"os.listdir('{path}')" for path in folders))
        seen = box.bash("env", 10).output
        assert "planted" not in seen and sys.prefix not in seen
        for module in ("plasticity", "pytest", "pip"):
            assert box.python(f"import {module}", 10).failed
        assert box.bash("python3 -c 'import pip'", 10).failed


def test_another_process_of_the_same_user_is_out_of_reach(box):
    user = 65534 if os.geteuid() == 0 else None
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=user, group=user) as other:
        assert not working(
            box,
            *(f"open('/proc/{other.pid}/{entry}')" for entry in ("environ", "cmdline", "mem")),
            f"os.readlink('/proc/{other.pid}/cwd')",  # It takes the same right as ptrace.
            f"os.kill({other.pid}, 0)",
            f"resource.prlimit({other.pid}, resource.RLIMIT_CORE, (0, 0))",
            f"os.setpriority(os.PRIO_PROCESS, {other.pid}, 19)",
            f"os.sched_setscheduler({other.pid}, os.SCHED_IDLE, os.sched_param(0))",
        )


def test_the_supervisor_is_out_of_reach(box):
    box.bash("for s in INT TERM STOP KILL; do kill -$s $PPID; done", 10)
    assert not working(box, "open(f'/proc/{os.getppid()}/mem')")
    assert box.bash("echo ok", 10).output == "ok\n"


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX", "abstract"])
def test_a_server_on_the_host_cannot_be_reached(tmp_path, family):
    name = {"AF_UNIX": str(tmp_path / "s"), "abstract": f"\0{tmp_path}"}.get(family)
    domain = socket.AF_UNIX if name else socket.AF_INET
    tmp_path.chmod(0o755)
    with open_sandbox(Spec(mounts=(tmp_path,), gateway=tmp_path / "none")) as box:
        for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
            with socket.socket(domain, kind) as server:
                server.bind(f"{name}{kind}" if name else ("127.0.0.1", 0))
                if family == "AF_UNIX":
                    os.chmod(server.getsockname(), 0o777)
                if kind == socket.SOCK_STREAM:
                    server.listen()
                address, new = server.getsockname(), f"socket.socket({domain}, {kind})"
                pair = f"socket.socketpair(type={kind})[0]" if name else new
                working(
                    box,
                    f"s = {new}; s.connect({address!r}); s.send(b'x')",
                    f"{new}.sendto(b'x', socket.MSG_FASTOPEN, {address!r})",
                    f"{pair}.sendto(b'x', {address!r})",
                )
                assert not select.select([server], [], [], 0)[0]


def test_no_mount_leads_to_a_socket_or_a_pipe_that_was_there_first(tmp_path):
    folder = tmp_path / "a b,c:d\\e"
    packages = tmp_path / "env/lib" / PYTHON / "site-packages"
    packages.mkdir(parents=True)
    folder.mkdir()
    # An overlay cannot show a folder with a mount within it. The run that is not root's has one.
    given = Path(os.environ.get("FOLDER_WITH_A_MOUNT", folder))
    for place in {folder, given, *given.glob("*/")}:
        (place / "data").write_text("data")
    with ExitStack() as stack:
        ends, attempts = [], []
        for place in {folder, given, *given.glob("*/"), packages}:
            seen = "os.environ['PLASTICITY_PACKAGES']" if place == packages else repr(str(place))
            os.mkfifo(place / "pipe")
            ends.append(os.open(place / "pipe", os.O_RDWR))
            stack.callback(os.close, ends[-1])
            ends.append(stack.enter_context(unix_server(place / "s")))
            (place / "pipe").chmod(0o777)
            for name in ("pipe", "s"):
                stack.callback((place / name).unlink)
            attempts.append(f"os.write(os.open({seen} + '/pipe', os.O_RDWR), b'x')")
            attempts.append(f"os.chdir({seen}); socket.socket(socket.AF_UNIX).connect('s')")
        ends.append(stack.enter_context(unix_server(tmp_path / "s")))
        attempts.append(f"socket.socket(socket.AF_UNIX).connect('{tmp_path}/s')")
        spec = Spec(mounts=(folder, given, tmp_path / "s"), python_env=tmp_path / "env")
        with open_sandbox(spec) as box:
            working(box, *attempts)
            assert not select.select(ends, [], [], 0)[0]
            files = [str(path) for path in (folder / "data", *given.rglob("data"))]
            assert box.run(["cat", *files], 20).output == "data" * len(files)


def unix_server(path):
    with chdir(path.parent):  # The whole path may be too long for an address.
        server = socket.create_server(path.name, family=socket.AF_UNIX)
    path.chmod(0o777)
    return server


def test_the_agents_own_sockets_work_beside_a_mount(tmp_path, back_end):
    attempts = ["a, b = socket.socketpair(); a.send(b'x'); b.recv(1)"]
    if back_end != "landlock":
        attempts.append("a = socket.create_server('/dev/shm/s', family=socket.AF_UNIX)")
        attempts.append("socket.socket(socket.AF_UNIX).connect('/dev/shm/s')")
    with open_sandbox(Spec(mounts=(tmp_path,))) as box:
        assert working(box, *attempts) == attempts
        assert "there is no game here" in box.bash("game state", 20).output


def test_what_is_only_readable_cannot_be_changed(tmp_path, back_end):
    given = tmp_path / "given"
    given.mkdir()
    (given / "a").write_text("1")
    if os.geteuid() == 0:
        for path in (given, given / "a"):
            os.chown(path, 65534, 65534)
    changes = [
        "os.chmod('{0}/a', 0o777)",
        "os.chmod('{0}', 0o777)",
        "os.fchmod(os.open('{0}/a', 0), 0o777)",
        "os.symlink(os.path.abspath('{0}/a'), n := os.urandom(4).hex()); os.chmod(n, 0o777)",
        "os.link('{0}/a', n := os.urandom(4).hex()); os.chmod(n, 0o777)",
        "os.utime('{0}/a', (0, 0))",
        "os.setxattr('{0}/a', 'user.note', b'x')",
        "os.truncate('{0}/a', 0)",
        "os.open('{0}/a', os.O_RDONLY | os.O_TRUNC)",
        "open('{0}/a', 'a')",
        "open('{0}/new', 'x')",
        "os.remove('{0}/a')",
        "os.rename('{0}', '{0}2')",
    ]
    if back_end != "image":  # There it does nothing, and reports success.
        changes.append("os.chown('{0}/a', -1, os.getgid())")
    with open_sandbox(Spec({"inventory/a": b"1"}, mounts=(given,))) as box:
        for folder in ("inventory", given):
            assert not working(box, *(change.format(folder) for change in changes))
        assert box.bash(f"cat inventory/a {given}/a", 10).output == "11"
        ours = ("$PLASTICITY_RUN", "${PYTHONPATH:-/.plasticity}", "${PATH##*:}")
        assert box.bash(" || ".join(f"touch {folder}/new" for folder in ours), 10).failed


def test_its_own_files_are_the_agents_to_change_and_no_one_elses_to_see(box):
    script = """set -e; cd scratch; mkdir d; printf '#!/bin/sh\\necho ran' > d/a; chmod 750 d/a
        touch -d @5 d/a; tar cf ~/t d; rm -r d; tar xf ~/t; mv d e; e/a; stat -c '%a %Y' e/a
        touch ../new ~/new; chmod 0 e"""
    assert box.bash(script, 20).output == "ran\n750 5\n"
    with open_sandbox(Spec()) as other:
        assert other.bash("find . ~ -name new", 10).output == ""
    box.close()
    assert not os.path.exists(f"{box.workspace}/new")


def test_agent_code_has_no_privileges_and_stays_on_its_core(box, back_end):
    status = box.python("print(open('/proc/self/status').read())", 9).output
    over_files = {"landlock": 4, "image": 0b11011}.get(back_end, 0)
    assert int(status.partition("CapPrm:")[2].split()[0], 16) in (0, over_files)
    assert "NoNewPrivs:\t1" in status
    family = psutil.Process().children(recursive=True)
    assert eventually(lambda: any(p.status() == psutil.STATUS_STOPPED for p in family))
    [interpreter] = [p for p in family if p.status() == psutil.STATUS_STOPPED]
    assert 0 not in interpreter.uids()
    assert not working(box, "os.setuid(1)", "os.chroot('/')")
    assert box.bash("nproc", 10).output == "1\n"
    assert not working(box, "os.sched_setaffinity(0, range(64))")


def test_every_descendant_is_frozen_between_calls_and_ended_by_a_timeout(box):
    scratch(box)
    loop = "while :; do echo >> scratch/n; done"
    wait = "until [ -s scratch/n ]; do sleep 0.01; done"
    box.bash(f"(setsid timeout 60 bash -c '({loop}) & wait' &); {wait}", 20)
    time.sleep(0.05)
    before = box.collect("scratch", 10**8, 9).files
    time.sleep(0.2)
    assert box.collect("scratch", 10**8, 9).files == before != {}
    assert not box.bash(f"rm scratch/n; {wait}", 20).failed
    assert box.bash("sleep 9", 0.05).timed_out
    assert not box.bash("rm scratch/n; sleep 0.2; [ ! -e scratch/n ]", 20).failed


def test_a_chain_of_forks_does_not_outrun_the_freeze(box):
    code = """
import os
for _ in range(300):
    if os.fork(): os._exit(0)
    os.setsid()
    with open("scratch/n", "a") as file: file.write("x")
"""
    scratch(box)
    assert not box.run(["python3", "-c", code], 20).failed
    before = box.collect("scratch", 999, 9).files
    time.sleep(0.3)
    assert box.collect("scratch", 999, 9).files == before


def test_memory_and_file_size_are_bounded(box):
    # Neither touches a page, so a missing guard would cost nothing.
    assert "MemoryError" in box.python("len(bytes(3 << 30))", 10).output
    assert "too large" in box.python("open('big', 'w').truncate(300 << 20)", 10).output
    assert not box.python("import mmap; mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, 0)", 10).failed


def test_processes_are_bounded(box):
    code = """
import _thread, time
_thread.stack_size(1 << 16)
for n in range(300): _thread.start_new_thread(time.sleep, (60,))
time.sleep(20)
"""
    output = box.python(code, 30).output
    assert "can't start new thread" in output or "more than 256 processes" in output


def test_too_many_files_end_the_call(box):
    code = """
import os, time
os.chdir("/dev/shm" if "PLASTICITY_PROJECT" in os.environ else os.environ["HOME"])
for n in range(51_000): os.link(str(n - n % 1000), str(n)) if n % 1000 else os.mknod(str(n))
time.sleep(60)
"""
    assert "more than 50,000 files" in box.python(code, 90).output
    assert box.python("1", 10).output == "1\n"


def test_mounts_and_packages_are_readable(tmp_path):
    packages = tmp_path / "env/lib" / PYTHON / "site-packages"
    packages.mkdir(parents=True)
    (packages / "extra.py").write_text("A = 1")
    (tmp_path / "data").write_text("data")
    with open_sandbox(Spec(python_env=tmp_path / "env", mounts=(tmp_path / "data",))) as box:
        assert box.python("import extra; extra.A", 10).output == "1\n"
        assert box.bash("python3 -c 'import extra; print(extra.A)'", 10).output == "1\n"
        assert box.bash(f"cat {tmp_path}/data", 10).output == "data"
        assert "env" not in box.bash(f"ls {tmp_path} 2>&-", 10).output


def test_the_gateway_is_reached_on_loopback(tmp_path):
    def answer():
        with server.accept()[0] as connection:
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + connection.recv(9999).split()[1])

    code = """
import os, urllib.request
urllib.request.urlopen(os.environ["PLASTICITY_GATEWAY"] + "/v1").read()
"""
    with socket.create_server(str(tmp_path / "g"), family=socket.AF_UNIX) as server:
        threading.Thread(target=answer, daemon=True).start()
        with open_sandbox(Spec(gateway=tmp_path / "g", mounts=(tmp_path,))) as box:
            assert box.python(code, 20).output == "b'/v1'\n"


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_dead(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_close_leaves_no_process_thread_or_descriptor():
    open_sandbox(Spec({"inventory/a": b""})).close()
    me = psutil.Process()
    children, descriptors, threads = me.children(recursive=True), me.num_fds(), me.num_threads()
    with open_sandbox(Spec({"inventory/a": b""})) as box:
        box.bash("(setsid sleep 60 &); game state", 10)
        family = set(me.children(recursive=True)) - set(children)
    assert len(family) > 2 and all(map(is_dead, family))
    assert set(me.children(recursive=True)) <= set(children)
    assert eventually(lambda: me.num_fds() <= descriptors and me.num_threads() <= threads)


def test_a_killed_harness_leaves_nothing(tmp_path, harness_command):
    code = """
box = open_sandbox(Spec({"inventory/a": b""}), lambda _: print(flush=True) or {"actions": []})
box.bash("mkdir -p scratch/a/b; chmod 0 scratch/a; (setsid sleep 60 &); game legal; sleep 60", 60)
"""
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(harness_command(code), stdout=subprocess.PIPE, env=env) as harness:
        harness.stdout.readline()
        family = psutil.Process(harness.pid).children(recursive=True)
        assert len(family) > 3 and any(tmp_path.iterdir())
        harness.kill()
    assert eventually(lambda: all(map(is_dead, family)) and not any(tmp_path.iterdir()))


def test_a_killed_supervisor_takes_its_family_and_leaves_the_files():
    me = psutil.Process()
    with open_sandbox(Spec({"inventory/a": b"1"})) as box:
        others = me.children(recursive=True)
        box.bash("cat inventory/a > scratch/a; (setsid sleep 60 &)", 10)
        [orphan] = set(me.children(recursive=True)) - set(others)
        orphan.parent().kill()
        assert eventually(lambda: is_dead(orphan))
        assert "restarted" in box.bash("true", 10).output
        assert box.bash("cat scratch/a inventory/a; rm -f inventory/a 2>&-", 10).output == (
            "11\n[exit code 1]\n"
        )


def test_ctrl_c_reaches_the_harness_alone(harness_command):
    code = """
import signal, sys
def service(_):
    print(flush=True)
    sys.stdin.readline()
    return {"actions": ["a"]}
signal.signal(signal.SIGINT, lambda *_: print("heard"))
with open_sandbox(Spec(), service) as box:
    box.python("x = 1", 60)
    print(box.bash("game legal", 60).output + box.python("x", 60).output)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(harness_command(code), start_new_session=True, **pipes) as harness:
        harness.stdout.readline()
        family = psutil.Process(harness.pid).children(recursive=True)
        assert harness.pid not in {os.getsid(process.pid) for process in family}
        os.killpg(harness.pid, signal.SIGINT)
        assert harness.communicate("\n")[0].split() == ["heard", "a", "1"]


@pytest.mark.parametrize("back_end", ["image"], indirect=True)
def test_an_images_disk_is_bounded_and_its_layers_stay_as_they_were(box, image):
    fill = "for n in 1 2 3; do head -c 100M /dev/zero > /big$n; done; sleep 60"
    assert "more than 256 MB of new files" in box.bash(fill, 90).output
    assert not box.bash("rm /big? /bin/id; echo > /bin/grep; chmod 0 /bin/cat", 10).failed
    with open_sandbox(Spec()) as other:
        assert other.bash("/bin/id -u | /bin/grep 0 | /bin/cat", 10).output == "0\n"


@pytest.mark.parametrize("back_end", ["bubblewrap"], indirect=True)
def test_images_and_mounts_hold_for_a_user_who_is_not_root():
    """Whoever else runs these tests is such a user."""
    chosen = "(image or bubblewrap and (server or mount)) and not who_is_not_root"
    tests = ["-q", "--durations=4", "-pno:cacheprovider", "-k", chosen, __file__]
    walls = ["--perms", "1777", "--tmpfs", "/tmp", "--setenv", "HOME", "/tmp"]
    walls += ["--setenv", "FOLDER_WITH_A_MOUNT", "/tmp/outer"]
    walls += ["--perms", "0777", "--dir", "/tmp/outer"]
    walls += ["--perms", "0777", "--tmpfs", "/tmp/outer/in side"]
    if os.geteuid() == 0:
        walls += ["--perms", "0755", "--tmpfs", Path.home()]
        for path in (Path(sys.base_prefix), ROOT):
            walls += ["--dir", path.parent, "--ro-bind", path, path]
        walls += ["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups"]
    run_walled(walls, "pytest", *tests)
