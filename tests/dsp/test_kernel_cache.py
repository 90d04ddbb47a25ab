"""Whatever state the cache is in, a run compiles what it must and gives the right answer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, chord, run, wait_for, write

TOY = {
    "__init__.py": "",
    "constants.py": "import numpy as np\nOFFSET = 1\nTABLE = np.array([10, 20])\nSCALE = 1\n",
    "helper.py": "from restore_cli.dsp.jit import part\n@part\ndef double(x):\n    'Twice x.'\n    return 2 * x\n",
    "top.py": """
from restore_cli.dsp.jit import kernel
from toy import constants
from toy.constants import OFFSET, TABLE
from toy.helper import double
@kernel
def answer(x):
    return constants.SCALE * (double(x) + OFFSET + TABLE[1])
@kernel
def doubled_answer(x):
    return 2 * answer(x)
""",
}
# Logs each kernel that it compiles, and stays inside the compiler until the file `go` exists.
WORKER = """
import logging, os, pathlib, time
from numba.core import event
from toy.top import answer, doubled_answer

class Log(event.Listener):
    def on_start(self, started):
        if (name := started.data["dispatcher"].py_func.__name__).endswith("answer"):
            pathlib.Path(f"compiled {name} {os.getpid()}").touch()
            while not os.path.exists("go"):
                time.sleep(0.01)
    def on_end(self, _):
        pass

event.register("numba:compile", Log())
logging.basicConfig(level="INFO", filename=f"said {os.getpid()}")
print(doubled_answer(3))
"""
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


@pytest.fixture
def toy():
    for folder in "toy", "home", "tmp":
        Path(folder).mkdir()
    for name, text in TOY.items():
        Path("toy", name).write_text(text)


def start(code):
    variables = {"PYTHONPATH": ROOT, "HOME": Path("home").absolute(), "TMPDIR": Path("tmp").absolute()}
    command, pipe = [*AS_A_USER, sys.executable, "-Bc", code], subprocess.PIPE
    return subprocess.Popen(command, env=variables | {"PATH": os.environ["PATH"]}, stdout=pipe, stderr=pipe, text=True)


def printed(process):
    output, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return output, errors


def call(argument="3"):
    """The toy kernel's answer in a new process, and whether it had to be compiled."""
    code = f"import logging; logging.basicConfig(level='INFO'); from toy.top import answer; print(answer({argument}))"
    output, errors = printed(start(code))
    return float(output), "compiling" in errors


def compiled():
    return sorted(path.name.split()[1] for path in Path().glob("compiled *"))


def wait_until_it_finds_no_kernel(worker):
    said = Path(f"said {worker.pid}")
    wait_for(lambda: said.exists() and "compiling" in said.read_text())


def edit(name, old, new):
    Path("toy", name).write_text(Path("toy", name).read_text().replace(old, new))


def with_a_bit_flipped(data):
    return data[:900] + bytes([data[900] ^ 1]) + data[901:]


def test_the_command_recovers_from_every_damaged_file_in_its_cache():
    write("a.wav", chord(0.5))
    variables = os.environ | {"PYTHONPATH": str(Path("site").absolute()), "XDG_CACHE_HOME": str(Path.cwd())}
    shutil.copytree(ROOT / "restore_cli", "site/restore_cli", ignore=shutil.ignore_patterns("*.nbi"))
    words = "fix", "a.wav", "--remove", "none", "--loudness", "-20", "-o", "out.wav", "--force"
    run(*words, env=variables)
    right, files = Path("out.wav").read_bytes(), list(Path("site").rglob("*.nbi"))
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[:1000])
    assert "compiling" in run(*words, env=variables).stderr
    assert Path("out.wav").read_bytes() == right
    assert "compiling" not in run(*words, env=variables).stderr


def test_a_damaged_file_is_compiled_again_and_replaced(toy):
    assert call() == (27, True)
    (file,) = Path("toy").rglob("*.nbi")
    whole = file.read_bytes()
    for damaged in b"", whole[:-1], bytes(len(whole)), with_a_bit_flipped(whole):
        file.write_bytes(damaged)
        assert call() == (27, True)
    file.chmod(0)
    assert call() == (27, True)
    assert call() == (27, False)


def test_workers_that_start_together_compile_each_kernel_once(toy):
    workers = [start(WORKER) for _ in range(3)]
    for worker in workers:
        wait_until_it_finds_no_kernel(worker)
    Path("go").touch()
    assert [printed(worker)[0] for worker in workers] == ["54\n"] * 3
    assert compiled() == ["answer", "doubled_answer"]
    assert [path.suffix for path in Path("toy/__pycache__").iterdir()] == [".nbi"] * 2


@pytest.mark.parametrize("is_killed", [True, False])
def test_a_worker_that_is_killed_or_stuck_while_it_compiles_holds_no_other_up(toy, is_killed):
    impatient = "from restore_cli.dsp import kernel_cache; kernel_cache._MOST_WAIT_SECONDS = 0.1\n" * (not is_killed)
    with start(WORKER) as first:
        try:
            wait_for(compiled)
            second = start(impatient + WORKER.replace('"go"', '"."'))
            wait_until_it_finds_no_kernel(second)
            if is_killed:
                first.kill()
            assert printed(second)[0] == "54\n"
        finally:
            first.kill()


def test_a_kernel_that_cannot_be_compiled_gives_its_lock_back(toy):
    code = """
import pathlib, numba
from toy.top import answer
try:
    answer("three")
except numba.TypingError:
    print(list(pathlib.Path("toy").rglob("*.lock")))
"""
    assert printed(start(code))[0] == "[]\n"


def test_one_helper_serves_all_workers(toy):
    Path("helper.py").write_text("import os; open(f'compiled helper {os.getpid()}', 'w').close()")
    code = """
import os, time
from restore_cli.dsp.kernel_cache import compile_elsewhere
from toy.top import answer
os.environ["PYTHONPATH"] = "."
compile_elsewhere(answer, "helper")
open(f"asked {os.getpid()}", "w").close()
while not os.path.exists("go"):
    time.sleep(0.01)
if helper := answer._cache._helper:
    helper.wait()
"""
    workers = [start(code) for _ in range(2)]
    wait_for(lambda: len(list(Path().glob("asked *"))) == 2)
    Path("go").touch()
    assert [printed(worker)[0] for worker in workers] == ["", ""] and compiled() == ["helper"]


def test_the_file_of_another_signature_is_not_run(toy):
    call("3"), call("3.5")
    first, second = Path("toy").rglob("*.nbi")
    first.rename("spare"), second.rename(first), Path("spare").rename(second)
    assert call("3.5") == (28, True)


def test_a_change_in_another_file_is_noticed_but_a_new_comment_is_not(toy):
    call()
    edit("helper.py", "'Twice x.'", "'Two times x.'\n    # on a new line")
    assert call() == (27, False)
    edit("helper.py", "2 * x", "3 * x")
    assert call() == (30, True)
    edit("constants.py", "OFFSET = 1", "OFFSET = 2")
    assert call() == (31, True)
    edit("constants.py", "20", "40")
    assert call() == (51, True)
    edit("constants.py", "SCALE = 1", "SCALE = 2")
    assert call() == (102, True)


def test_a_read_only_install_uses_the_kernels_that_it_has_and_keeps_new_ones_at_home(toy):
    call()
    Path("toy/__pycache__").chmod(0o555)
    assert call() == (27, False)
    assert [call("3.5"), call("3.5")] == [(28, True), (28, False)]
    assert len(list(Path("home/.cache/restore").rglob("*.nbi"))) == 1


def test_the_last_resort_is_used_only_while_it_is_private_and_writable(toy):
    Path("toy").chmod(0o555)
    Path("home").chmod(0o555)
    assert [call(), call()] == [(27, True), (27, False)]
    (folder,) = Path("tmp").iterdir()
    folder.chmod(0o777)
    assert call() == (27, True)
    folder.chmod(0o500)
    assert call("3.5") == (28, True)
    folder.chmod(0)
    assert call() == (27, True)
    folder.chmod(0o700)
    assert list(Path("tmp").iterdir()) == [folder]


def test_every_kernel_has_the_same_digest_in_each_process():
    """A digest that took in an address or the order of a set would have its kernel compiled on every run."""
    code = """
import importlib, pathlib, sys
from restore_cli.dsp.kernel_cache import code_digest
for path in sorted(pathlib.Path("restore_cli").rglob("*.py")):
    if "dsp.jit import" in path.read_text():
        module = importlib.import_module(".".join(path.with_suffix("").parts))
        print(*(f"{name}={code_digest(each)}" for name, each in vars(module).items() if hasattr(each, "py_func")))
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first.split() == second.split() and len(first.split()) > 50
