"""No library reports home, whichever way the package is entered.

Every run here has an empty home, and a network namespace with only a loopback, so nothing can leave if a test fails.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import RESTORE, ROOT, noise, read, sdr, song, write

ISOLATED = ["unshare", "--map-root-user", "--net"]
PYTHON = shlex.quote(sys.executable)
# SIOCSIFFLAGS with IFF_UP, which is what `ip link set lo up` does where that is installed.
LOOPBACK_UP = "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"
DEHISS = "restore_cli.fix_file('in/a.wav', 'out/a.wav', remove=['hiss'])"


@pytest.fixture(autouse=True)
def _hissing_tapes():
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("a network namespace cannot be made here")
    for name in "ab":
        write(f"in/{name}.wav", song() + 0.01 * noise(song().shape))
    for folder in "home", "tmp", "out":
        Path(folder).mkdir()


def run_isolated(script, **variables):
    """Run a shell script that must succeed in silence. Returns how often it tried to reach another machine."""
    variables |= {"HOME": Path("home").absolute(), "TMPDIR": Path("tmp").absolute(), "PYTHONPATH": ROOT}
    variables["PATH"] = "/usr/bin:/bin"
    script = f"{python(LOOPBACK_UP)}\n{script}\ncat /proc/net/snmp > counters"
    done = subprocess.run([*ISOLATED, "sh", "-ec", script], env=variables, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    names, values = (line.split() for line in Path("counters").read_text().splitlines()[:2])
    return int(values[names.index("OutNoRoutes")])


def python(code):
    return f"{PYTHON} -c {shlex.quote(code)}"


def left_behind():
    return [path for folder in ("home", "tmp") for path in Path(folder).rglob("*") if path.is_file()]


def assert_hiss_was_removed():
    """So the network did run, on ONNX Runtime."""
    assert sdr(song(), read("out/a.wav")) > sdr(song(), read("in/a.wav")) + 3


WAYS_IN = {
    "command": f"{RESTORE} fix in/a.wav -o out/a.wav --remove hiss -q",
    "pool": f"{RESTORE} fix in -o out --remove hiss -q --jobs 2",
    "python": python(f"import restore_cli; {DEHISS}"),
    "python that resets its environment": python(
        f"import os, restore_cli; del os.environ['ORT_DISABLE_TELEMETRY']; {DEHISS}"
    ),
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_removing_hiss_stores_no_device_id_and_calls_nobody(way):
    assert run_isolated(WAYS_IN[way], ORT_DISABLE_TELEMETRY="0") == 0
    assert_hiss_was_removed()
    assert left_behind() == []


def test_a_home_that_cannot_be_written_gives_cron_nothing_to_mail():
    Path("home").rmdir()
    Path("home").touch()
    assert run_isolated(WAYS_IN["command"]) == 0
    assert_hiss_was_removed()


def test_a_cluster_worker_stores_no_device_id_and_calls_nobody():
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    attempts = run_isolated(f"""
        {PYTHON} -m dask scheduler --port 8786 {local} 2> scheduler.log & scheduler=$!
        {PYTHON} -m dask worker tcp://127.0.0.1:8786 --nthreads 1 --no-nanny {local} 2> worker.log & worker=$!
        trap 'kill -9 $scheduler $worker' EXIT
        until grep -qs 'Registered to' worker.log; do kill -0 $scheduler $worker; sleep 0.1; done
        {RESTORE} fix in -o out --remove hiss -q --scheduler tcp://127.0.0.1:8786
    """)
    assert_hiss_was_removed()
    assert attempts == 0
    assert [path for path in left_behind() if "dask" not in str(path.relative_to(path.parts[0]))] == []


@pytest.mark.parametrize("module", ["restore_cli", "benchmarks.common", "tests.conftest"])
def test_onnx_runtime_is_silent_for_whatever_imports_it_after_us(module):
    assert run_isolated(python(f"import {module}, onnxruntime")) == 0
    assert left_behind() == []


def test_a_program_that_imported_onnx_runtime_first_has_its_events_stopped_before_our_first_session():
    program = f"""
import onnxruntime as ort
calls = []
def logged(function):
    return lambda *given, **named: calls.append(function.__name__) or function(*given, **named)
ort.disable_telemetry_events, ort.InferenceSession = logged(ort.disable_telemetry_events), logged(ort.InferenceSession)
import restore_cli
{DEHISS}
assert calls[:2] == ["disable_telemetry_events", "InferenceSession"], calls
"""
    run_isolated(python(program), ORT_DISABLE_TELEMETRY="1")


def test_onnx_runtime_is_imported_in_one_place_only():
    """So training, the benchmarks and the tests reach it through the module that silences it."""
    files = [
        path for name in ("restore_cli", "training", "benchmarks", "tests") for path in (ROOT / name).rglob("*.py")
    ]
    importers = {path for path in files if re.search(r"^\s*(import|from) onnxruntime", path.read_text(), re.MULTILINE)}
    assert importers == {ROOT / "restore_cli/dsp/networks.py", Path(__file__)}
