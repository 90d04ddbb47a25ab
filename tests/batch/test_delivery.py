"""A recording that disagrees with a checksum that came with it fails."""

import hashlib
import os
from pathlib import Path

import pytest

from tests.batch.support import outputs, statuses, with_the_clock_stopped
from tests.support import chord, record, run, write

FIX = "fix", "in", "-o", "out", "--remove", "none", "--jobs", "1"
# The checksum file, and its text. N is the recording's name without .wav.
SPELLINGS = [
    ("N.md5", "{md5}  N.wav\n"),
    ("N.wav.md5", "{md5} *N.wav\r\n"),
    ("N.MD5", "{MD5}"),
    ("N.md5", "\ufeff; made by a tool\r\n\r\n{MD5} *N.WAV\r\n"),
    ("N.md5", "{md5}  -\n"),
    ("N.md5", "{md5} /Volumes/Transfers/N.wav\n"),
    ("N.wav.md5", "{md5}  its name before.wav\n"),
    ("N.md5.txt", "MD5 (N.wav) = {md5}\n"),
    ("N.wav.md5", "MD5 hash of N.wav:\r\n{md5}\r\nCertUtil: -hashfile command completed successfully.\r\n"),
    ("N.wav.md5", "MD5 hash of file N.wav:\r\n{spaced}\r\n"),
    ("N.sha256", "{sha256}  ./N.wav\n"),
    ("N.wav.sha256", "SHA2-256(N.wav)= {sha256}\n"),
    ("N.sha256", "Algorithm  Hash  Path\n---------  ----  ----\nSHA256     {SHA256}     D:\\Tapes\\N.wav\n"),
    ("N.sha256sum", "sha256:{sha256}"),
    ("N.wav.sha1", "SHA1 (N.wav) = {sha1}"),
    ("N.sha512", "{sha512}\tN.wav"),
    ("MD5SUMS", "{other}  other.wav\n{md5}  N.wav\n"),
    ("checksums.txt", 'file,md5\n"N.wav","{md5}"\n"other.wav","{other}"\n'),
    ("checksums.md5", "## size,md5,sha256,filename\n1808,{md5},{sha256},./N.wav\n"),
    ("N.md5", "File;MD5;Checked\nN.wav;{MD5};1.2.2020\n"),
    ("N.sha256", "Algorithm  Hash  Path\nSHA256  {SHA256}  D:\\Transfers\\Ta...\n"),
    ("album.md5", "{other} *E:\\rip\\other.wav\n{md5} *E:\\rip\\N.wav\n"),
    ("../all-N.md5", "{other} *x\\other.wav\n{md5} *N\\N.wav\n"),
]


def deliver(path):
    """Write a recording, and return its digests."""
    write(path, chord(0.02))
    data = Path(path).read_bytes()
    sums = {name: hashlib.new(name, data).hexdigest() for name in ("md5", "sha1", "sha256", "sha512")}
    extras = {"spaced": bytes.fromhex(sums["md5"]).hex(" "), "other": "0" * 32}
    return sums | {name.upper(): digest.upper() for name, digest in sums.items()} | extras


def corrupt(path):
    data = bytearray(Path(path).read_bytes())
    data[500] ^= 1
    Path(path).write_bytes(data)


def test_every_usual_spelling():
    for number, (name, text) in enumerate(SPELLINGS):
        for stem in (f"good é{number}", f"bad é{number}"):
            filled = (
                text.replace("N.", f"{stem}.").replace("N\\", f"{stem}\\").format(**deliver(f"in/{stem}/{stem}.wav"))
            )
            encoding = "utf-16" if "Algorithm" in text else "utf-8"
            Path("in", stem, name.replace("N.", f"{stem}.")).write_bytes(filled.encode(encoding))
        corrupt(f"in/{stem}/{stem}.wav")
    found = statuses(*FIX, status=1)
    assert found == {name: "failed" if "bad" in name else "done" for name in found} and len(found) == 2 * len(SPELLINGS)
    assert len(outputs("out")) == len(SPELLINGS) and all(record(f"out/{name}")["checksums"] for name in outputs("out"))


def test_the_message_names_the_checksum_and_force_does_not_override_it():
    Path("a.md5").write_text("# delivered\n{md5}  a.wav".format(**deliver("a.wav")))
    corrupt("a.wav")
    assert "a.md5, line 2" in run("fix", "a.wav", "--force", status=1).stderr and outputs(".") == ["a.md5", "a.wav"]


def test_a_bag():
    files = {"good.wav": "good.wav", "disc/bad.wav": "disc/bad.wav", "100% bad\n.wav": "100%25 bad%0A.wav"}
    lines = [f"{deliver(f'in/data/{name}')['sha512']}  data/{listed}\n" for name, listed in files.items()]
    Path("in/manifest-sha512.txt").write_text("".join(lines))
    Path("in/bagit.txt").write_text("BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n")
    for name in list(files)[1:]:
        corrupt(f"in/data/{name}")
    assert statuses(*FIX, status=1) == {"good.wav": "done", "bad.wav": "failed", "100% bad\n.wav": "failed"}
    assert "manifest-sha512.txt, line 2" in run("fix", "bad.wav", "-n", "-o", "-", cwd="in/data/disc", status=1).stderr
    Path("in/manifest-sha512.txt").write_bytes(bytes(300))
    assert set(statuses(*FIX, status=1).values()) == {"failed"}


def test_a_linked_recording_or_folder_has_the_checksums_of_its_real_place():
    Path("all.md5").write_text(
        "".join(f"{deliver(name)['md5']}  {name}\n" for name in ("disk/a.wav", "disk/sub/b.wav"))
    )
    Path("in").mkdir()
    Path("in/link.wav").symlink_to("../disk/a.wav")
    Path("in/more").symlink_to("../disk/sub")
    for name in ("disk/a.wav", "disk/sub/b.wav"):
        corrupt(name)
    assert statuses(*FIX, status=1) == {"link.wav": "failed", "b.wav": "failed"}
    assert run("survey", "in", "--jobs", "1", status=1).stderr.count("does not match its MD5 checksum") == 2


def test_a_checksum_that_arrives_later_is_checked_once():
    sums = deliver("in/a.wav")
    deliver("in/b.wav")
    corrupt("in/b.wav")
    run(*FIX)
    Path("in/SHA256SUMS").write_text("{sha256}  a.wav\n{sha256}  b.wav\n".format(**sums))
    assert statuses(*FIX, status=1) == {"a.wav": "current", "b.wav": "failed"}
    imported = run(*FIX, "--exclude", "b.wav", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "1 up to date" in imported and "numpy" not in imported  # so no worker looked at it


def test_another_files_checksum_fails_nothing():
    for name in "abcdef":
        deliver(f"in/{name}.wav")
    Path("in/a.zip").write_bytes(b"an archive")
    Path("in/a.md5").write_text(hashlib.md5(b"an archive").hexdigest())
    Path("in/b.md5").write_text(f"{'0' * 32}  b.flac")
    Path("in/c.md5").write_text(f"{'0' * 32}  [shntool]  c.wav")
    Path("in/f.md5").write_text(f"MD5={'0' * 32}")  # from ffmpeg -f md5
    Path("in/album.md5").write_text(f"{'0' * 32}  old/d.wav\n{'0' * 32}  older/d.wav")
    Path("in/._e.md5").write_bytes(b"\0\5\x16\7")
    Path("in/checksums.txt").write_text("to be done")
    assert set(statuses(*FIX).values()) == {"done"}


def test_a_checksum_that_cannot_be_read_fails_its_file_and_a_short_copy_waits():
    sums = {name: deliver(f"in/{name}.wav") for name in ("empty", "cut", "arriving")}
    Path("in/empty.md5").touch()
    Path("in/cut.md5").write_text(sums["cut"]["md5"][1:] + "  cut.wav")
    Path("in/arriving.md5").write_text(sums["arriving"]["md5"])
    os.truncate("in/arriving.wav", 900)
    errors = run(*FIX, env=with_the_clock_stopped(), status=1).stderr
    assert "holds no checksum" in errors and "has 31 digits" in errors and "1 still being copied, 2 failed" in errors


@pytest.mark.parametrize("option", ["--record", "-o"])
def test_a_checksum_file_is_never_written(option):
    Path("a.md5").write_text(deliver("a.wav")["md5"])
    Path("link.wav").symlink_to("a.md5")
    words = ("-o", "-", "--record", "a.md5") if option == "--record" else ("-o", "link.wav")
    assert "would overwrite the input" in run("fix", "a.wav", *words, "--force", status=2).stderr
