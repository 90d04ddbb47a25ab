"""What differs on Windows and macOS. On Windows these tests meet the real rules, and on Linux an imitation of them."""

import ntpath
import os
import subprocess
import sys
import tomllib
from pathlib import Path, PureWindowsPath

import numpy as np
import psutil
import pytest
from packaging.requirements import Requirement

from restore_cli.audio import ffmpeg
from restore_cli.audio.ffmpeg_formats import Format, Length
from restore_cli.audio.ffmpeg_replies import read_log
from restore_cli.basics import platforms, shell
from restore_cli.basics.errors import RestoreError, UsageError
from restore_cli.basics.textfiles import file_names
from restore_cli.review import routes
from restore_cli.review.session import ReviewSession
from tests.batch.support import on_a_share, statuses
from tests.review.support import fetch, reviewing
from tests.support import IS_WINDOWS, ROOT, chord, names, read, record, run, with_clicks, write, write_gaps

# Takes the code's paths for Windows, and refuses as Windows does to rename or delete a file that is open,
# either in the command or in the test.
WINDOWS_RULES = """
import contextlib, glob, os, sys
if sys.platform == "linux":
    from restore_cli.basics import platforms
    platforms.IS_WINDOWS = True

    def open_files():
        for link in glob.glob("/proc/self/fd/*") + glob.glob(f"/proc/{os.getppid()}/fd/*"):
            with contextlib.suppress(OSError):
                yield os.readlink(link)

    def refusing(change):
        def changed(*paths, **options):
            if any(each in open_files() for each in map(os.path.realpath, paths) if not each.endswith(".lock")):
                error = PermissionError(13, "It is being used by another process", os.fspath(paths[-1]))
                error.winerror = 32
                raise error
            change(*paths, **options)
        return changed

    os.replace, os.rename, os.unlink = map(refusing, (os.replace, os.rename, os.unlink))
"""
COPY = "fix", "--remove", "none", "--jobs", "1"


@pytest.fixture
def windows():
    return on_a_share(WINDOWS_RULES)


@pytest.mark.parametrize("options", [("-o", "a.restored.wav"), ("-o", "a.flac"), ("-o", "a.aiff", "--tracks", "t.txt")])
def test_the_review_saves_over_what_it_plays_and_so_may_another_run(windows, options):
    write("a.wav", with_clicks(chord(2), per_second=3)[0])
    Path("t.txt").write_text("0\t1\tOne\n1\t2\tTwo\n")
    run("fix", "a.wav", *options)
    with reviewing(options[1], env=windows) as review:
        file = review.file()
        first = file.sound(2)[1]
        assert not file.order("add", **file.ask("repairs", order="size")["rows"][0]["undo"])
        assert not file.save() and record(options[1])["state"] == "done"
        assert not np.array_equal(saved := file.sound(2)[1], first)
        assert statuses("fix", "a.wav", *options, "--sensitivity", "0", env=windows) == {"a.wav": "done"}
        assert not np.array_equal(file.sound(2)[1], saved)
        assert not [each for each in psutil.Process(review.process.pid).open_files() if options[1] in each.path]
    run("verify", options[1])


def test_a_request_that_a_save_overtakes_is_answered_from_the_new_audio():
    write("a.wav", chord(0.2))
    run(*COPY, "a.wav", "-o", "b.wav")
    session, heard = ReviewSession(Path("b.wav.json"), "b.wav", None, 1), []

    def overtaken(session, _):
        heard.append(opened := session.opened())
        if len(heard) == 1:
            run(*COPY, "a.wav", "-o", "b.wav", "--bits", "float", "--tag", "title=new")
        return opened.repaired.after.read(0, 100)

    assert np.array_equal(routes._looked_up(overtaken, session, None).T, read("b.wav")[:100])
    assert [each.repaired.after.is_float for each in heard] == [False, True]


def test_an_output_that_a_player_holds_is_left_whole_with_its_record(windows):
    write("a.wav", chord(0.2))
    run(*COPY, "a.wav", "-o", "b.wav")
    with Path("b.wav").open("rb"):
        said = run(*COPY, "a.wav", "-o", "b.wav", "--bits", "24", env=windows, status=1).stderr
    assert "b.wav is open in another program" in said and record("b.wav")["state"] == "done"
    run("verify", "b.wav")
    assert not [name for name in names() if name.startswith(".restore")]


def test_a_file_that_is_held_for_a_moment_is_waited_for(monkeypatch):
    """As by a virus scanner. Any other refusal is raised at once."""
    refusals, waits = [32, 5, None], []
    monkeypatch.setattr(platforms.time, "sleep", waits.append)

    def change():
        error = PermissionError(13, "Access is denied")
        error.winerror = refusals.pop(0)
        raise error

    with pytest.raises(PermissionError):
        platforms.when_free(change)
    assert len(waits) == 2 and not refusals


def test_scripts_and_styles_are_served_as_such_whatever_the_registry_says():
    write("a.wav", chord(0.2))
    run(*COPY, "a.wav", "-o", "b.wav")
    registry = "import mimetypes\nfor each in '.js', '.css': mimetypes.add_type('text/plain', each)"
    with reviewing("b.wav", env=on_a_share(registry)) as review:
        paths = "static/main.js", "static/review.css", "report/table.js"
        served = [fetch(review.address + path).headers.get_content_type() for path in paths]
    assert served == ["text/javascript", "text/css", "text/javascript"]


@pytest.mark.skipif(IS_WINDOWS, reason="Ctrl-C cannot be sent to one program alone")
def test_the_review_waits_in_a_way_that_ctrl_c_can_interrupt():
    """On Windows, no signal is handled while the main thread waits for a lock or another thread."""
    write("a.wav", chord(0.2))
    run(*COPY, "a.wav", "-o", "b.wav")
    deaf_join = """
import signal, threading
join = threading.Thread.join
def deaf_join(self, timeout=None):
    if timeout is None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    join(self, timeout)
threading.Thread.join = deaf_join
"""
    with reviewing("b.wav", env=on_a_share(deaf_join)) as review:
        assert review.file().ask("state")["unsaved"] == 0
        assert "interrupted" in review.stop()


@pytest.mark.parametrize(
    ("variables", "shown"),
    [
        ({}, "Dvořák 日本.wav".encode()),
        ({"PYTHONIOENCODING": "cp1252"}, b"Dvo\\u0159\xe1k \\u65e5\\u672c.wav"),
        ({"PYTHONIOENCODING": "latin-1", "PYTHONUNBUFFERED": "1"}, b"Dvo\\u0159\xe1k \\u65e5\\u672c.wav"),
    ],
)
def test_any_name_can_be_printed_to_a_file(variables, shown):
    """With no variable, the streams begin in a code page, as they do on Windows."""
    write("Dvořák 日本.wav", chord(0.2))
    os.truncate("Dvořák 日本.wav", 1000)  # so that the survey is quick, and names it on both streams
    code_page = "import os, sys\nif 'PYTHONIOENCODING' not in os.environ: sys.stdout.reconfigure(encoding='cp1252')"
    command = [sys.executable, "-m", "restore_cli", "survey", "Dvořák 日本.wav"]
    done = subprocess.run(command, env=on_a_share(code_page) | variables, capture_output=True)
    assert shown in done.stdout and shown in done.stderr and b"Traceback" not in done.stderr


def test_a_pipe_carries_every_byte():
    """Among them are the line ends and the Ctrl-Z that text mode on Windows would change or stop at."""
    write("a.wav", np.frombuffer(b"\r\n\x1a\n\n\r" * 500 + bytes(range(256)), "<i2") / 2**15)
    given = Path("a.wav").read_bytes()
    assert run(*COPY, "-", "-o", "-", input=given).stdout == given


def test_commands_name_the_encoding_of_every_text_file_that_they_open():
    write("a.wav", chord(0.2))
    write_gaps([(900, 920)])
    strict = os.environ | {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONWARNINGS": "always::EncodingWarning"}
    for words in ("fix", "a.wav", "--gaps", "gaps.yaml", "-o", "b.wav"), ("verify", "b.wav"), ("report", "b.wav"):
        done = subprocess.run([sys.executable, "-m", "restore_cli", *words], env=strict, capture_output=True)
        assert done.returncode == 0 and b"restore_cli" not in done.stderr


def test_wildcards_are_expanded_in_inputs_and_nowhere_else(windows):
    for name in "take[1].wav", "take1.wav", "b.flac", "c.flac":
        write(name, chord(0.1))
    dry = *COPY, "-n", "-o", "out/"
    assert statuses(*dry, "take[1].wav", env=windows) == {"take[1].wav": "planned"}
    assert sorted(statuses(*dry, "*.wav", "?.flac", "--exclude", "*.flac", env=windows)) == ["take1.wav", "take[1].wav"]
    assert "no file matches" in run(*dry, "*.aiff", env=windows, status=1).stderr
    home = dict.fromkeys(("HOME", "USERPROFILE"), str(Path("home").absolute()))
    run(*COPY, "take1.wav", "-o", "~/a.wav", "--tag", "title=$PATH %PATH%", env=windows | home)
    assert b"$PATH %PATH%" in Path("home/a.wav").read_bytes()


@pytest.mark.parametrize("name", ["a:b.wav", "what?.wav", "CON.wav", "lpt1 .x.wav", "side /a.wav", "vol. 1./a.wav"])
def test_a_name_that_windows_forbids(monkeypatch, name):
    monkeypatch.setattr(platforms, "IS_WINDOWS", True)
    assert any(map(platforms.why_misnamed, name.split("/")))
    assert not any(map(platforms.why_misnamed, ["..", "01 CON.wav", "conga.wav", "Dvořák [1].wav", ".38.wav"]))


def test_a_forbidden_name_is_refused_before_anything_is_written(windows):
    write("in/side .wav", chord(2))
    Path("t.txt").write_text("0\t1\tOne\n1\t2\tTwo\n")
    assert "no ':'" in run(*COPY, "in/side .wav", "-o", "out/take:2.wav", env=windows, status=2).stderr
    assert (
        "ends in a space" in run(*COPY, "in/side .wav", "-o", "out/", "--tracks", "t.txt", env=windows, status=2).stderr
    )
    assert not names("out")


def test_a_file_on_another_drive_is_named_in_full(monkeypatch):
    class OnWindows(PureWindowsPath):
        def absolute(self):
            return self

    with monkeypatch.context() as patch:
        patch.setattr(platforms, "Path", PureWindowsPath)
        patch.setattr(platforms.os.path, "relpath", ntpath.relpath)
        found = [platforms.route(OnWindows(drive + r":\in\a.wav"), r"C:\out") for drive in "CD"]
    assert found == ["../in/a.wav", "D:/in/a.wav"]


def test_a_suggested_command_can_be_pasted_on_windows(monkeypatch):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    words = r"C:\78s\Dvořák.wav", "Don't & won't.wav", "$(x) `y.wav", "clicks,hum"
    assert shell.command_line(words) == r"""C:\78s\Dvořák.wav "Don't & won't.wav" "`$(x) ``y.wav" clicks,hum"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_of_names_as_powershell_and_notepad_save_it(encoding):
    assert file_names("Dvořák.wav\r\n\r\nb c.wav\r\n".encode(encoding)) == ("Dvořák.wav", "b c.wav")
    with pytest.raises(UsageError, match="UTF-8"):
        file_names("cut short".encode("utf-16")[:-1])


def test_ffmpeg_is_not_taken_from_the_current_folder_and_its_line_ends_are_dropped(monkeypatch):
    for name in "ffmpeg", "ffmpeg.exe":
        Path(name).touch(0o700)
    monkeypatch.setenv("PATH", os.pathsep.join(["", str(Path("elsewhere").absolute())]))
    monkeypatch.setattr(ffmpeg, "_OTHER_FOLDERS", ())
    monkeypatch.setattr(sys, "executable", str(Path("elsewhere/python").absolute()))
    with pytest.raises(RestoreError, match="ffmpeg was not found"):
        ffmpeg.program("ffmpeg", Format("M4A", "mov", Length.OF_STREAM))
    assert read_log(["[info] Stream mapping:\r\n", "[aac @ 01c3] [error] bad\r\n"], 0.5).first_error == (0, "bad")


def test_more_files_may_be_open_than_macos_allows_at_first():
    code = """
import sys, tempfile
if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
from restore_cli.basics.process import tune_process
from restore_cli.damage.track_list import MOST_TRACKS
tune_process()
spools = [tempfile.TemporaryFile() for _ in range(2 * MOST_TRACKS)]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("system", "machine"), [("darwin", "x86_64"), ("darwin", "arm64"), ("linux", "x86_64")])
def test_only_intel_macs_are_held_to_the_last_compiler_that_has_wheels_for_them(system, machine):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    place = {"sys_platform": system, "platform_machine": machine}
    asked = [
        each for each in map(Requirement, project["dependencies"]) if not each.marker or each.marker.evaluate(place)
    ]

    def allows(name, version):
        return all(version in each.specifier for each in asked if each.name == name)

    assert allows("llvmlite", "0.45.1") and allows("numba", "0.62.1") and allows("onnxruntime", "1.23.2")
    assert allows("llvmlite", "0.46.0") == allows("numba", "0.63.0") == ((system, machine) != ("darwin", "x86_64"))
