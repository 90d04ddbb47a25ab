"""`restore survey` and `--profile auto`, on files whose damage is known."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import restore_cli
from tests.support import (
    RATE,
    RESTORE,
    chord,
    cut,
    listed,
    mains,
    names,
    needs,
    noise,
    quantised,
    read,
    record,
    run,
    sdr,
    song,
    with_clicks,
    write,
)

HOSTILE = "=cmd|<img src=x onerror=alert(1)>'$(touch hacked).wav"


def surveyed(*words, **options):
    lines = run("survey", *words, "--json", "-j", "1", **options).stdout.splitlines()
    return {Path(line["input"]).name: line for line in map(json.loads, lines)}


def dbfs(x):
    return 10 * np.log10(np.mean(x**2))


def wobbling(seconds, rate, depth, hertz):
    time = np.arange(seconds * rate)[:, None] / rate
    return 0.3 * np.sin(2 * np.pi * 3150 * (time + depth / (2 * np.pi * hertz) * np.sin(2 * np.pi * hertz * time)))


def delayed(x, seconds):
    turns = np.exp(-2j * np.pi * np.fft.rfftfreq(len(x), 1 / RATE) * seconds)[:, None]
    return np.fft.irfft(np.fft.rfft(x, axis=0) * turns, len(x), axis=0)


def test_each_kind_is_measured_and_its_suggestion_repairs_it():
    clean = song()
    ceiling, hiss, hum = np.quantile(np.abs(clean), 0.98), 0.005 * noise(clean.shape), mains(len(clean), 50)
    rumble = signal.sosfilt(signal.butter(4, (12, 45), "band", fs=RATE, output="sos"), noise(clean.shape, 1), axis=0)
    rumble *= 0.02 / rumble.std()
    ratio_db, approx = dbfs(clean) - dbfs(hiss), pytest.approx
    cases = {
        "clicks": (with_clicks(clean, per_second=5)[0], {"clicks_per_minute": approx(300, rel=0.1)}),
        "clipping": (clean.clip(-ceiling, ceiling), {"clipped_percent": approx(2, abs=0.1)}),
        "dropouts": (cut(clean, [(30_000, 30_200), (90_000, 90_400)]), {"dropouts": 2}),
        "hum": (clean + hum, {"hum_hz": approx(50, abs=0.05), "hum_dbfs": approx(dbfs(hum), abs=1)}),
        "hiss": (clean + hiss, {"noise_dbfs": approx(dbfs(hiss), abs=1), "snr_db": approx(ratio_db, abs=1)}),
        "rumble": (clean + rumble, {"rumble_dbfs": approx(dbfs(rumble), abs=3)}),
        "azimuth": (np.hstack([clean, delayed(clean, 40e-6)]), {"azimuth_us": approx(40, abs=1)}),
        "wow": (wobbling(6, RATE, 0.003, 1.3), {"wow_percent": approx(0.3, rel=0.05), "wow_hz": approx(1.3, abs=0.03)}),
    }
    for kind, (audio, _) in cases.items():
        write(f"archive/{kind}.wav", audio)
    write("archive/clean.wav", clean)
    before, lines = names(), surveyed("archive")
    assert names() == before
    assert lines["clean.wav"]["state"] == "clean" and lines["clean.wav"]["suggested"] == ["--remove", "none"]
    for kind, (_, truth) in cases.items():
        line = lines[f"{kind}.wav"]
        assert (line["found"], {name: line["measures"][name] for name in truth}) == ([kind], truth)
        run("fix", line["input"], "-o", "restored/", *line["suggested"])
    for kind in set(cases) - {"azimuth", "wow"}:
        assert sdr(clean, read(f"restored/{kind}.wav")) > sdr(clean, read(f"archive/{kind}.wav")) + 3, kind
    left = surveyed("restored")
    assert [name for name, line in left.items() if line["found"] and line["state"] != "slight"] == []
    assert len(left) == len(cases)


def test_faults_of_the_file_are_named_and_stop_no_other():
    left = 0.05 * noise((RATE, 1)) * np.hanning(RATE)[:, None]
    right = 0.8 * left + 0.3 * left[::-1]
    dither = (noise((RATE, 2)) * 0.4) / 2**15
    cases = {
        "silent": np.zeros((RATE, 2)),
        "silent-channel": np.hstack([left, 1e-3 * right]),
        "inverted-channel": song()[:RATE] * [1, -0.7] + 20 * dither,
        "dual-mono": np.hstack([left, 0.9 * left]) + dither,
        "offset": left + 0.02,
        "upsampled": signal.resample_poly(left, 2, 1, axis=0, window=("kaiser", 9)),
    }
    for fault, audio in cases.items():
        write(f"in/{fault}.wav", audio)
    write("in/padded.wav", quantised(left), subtype="PCM_24")
    write("in/sound.wav", np.hstack([left, right]), subtype="PCM_24")
    write("in/corrupt.wav", cut(left, [(900, 903)], np.nan), subtype="FLOAT")
    write("in/empty.wav", np.zeros((0, 1)))
    write("in/tiny.wav", left[RATE // 2 :][:3])
    write("in/checksum.flac", left)
    data = bytearray(Path("in/checksum.flac").read_bytes())
    data[30] ^= 1  # in the header's MD5
    Path("in/checksum.flac").write_bytes(data)
    Path("in/truncated.wav").write_bytes(Path("in/sound.wav").read_bytes()[:9000])
    lines = {Path(name).stem: line for name, line in surveyed("in", status=1).items()}
    expected = {name: [name] for name in lines} | {"sound": [], "tiny": [], "empty": ["silent"]}
    expected["upsampled"].insert(0, "no-programme")  # only this noise lasts long enough to be judged
    assert {name: line["faults"] for name, line in lines.items()} == expected and len(lines) == 13
    assert {name for name, line in lines.items() if line["status"] == "failed"} == {"checksum", "truncated"}
    assert lines["silent"]["found"] == [] and lines["silent"]["measures"]["snr_db"] is None
    assert lines["offset"]["measures"]["offset_percent"] == pytest.approx(2, abs=0.05)
    assert [lines[name]["measures"]["bits_used"] for name in ("padded", "sound")] == [16, 24]
    assert [lines[name]["measures"]["bandwidth_hz"] for name in ("upsampled", "sound")] == [11025, 22050]


@needs("ffmpeg")
def test_levels_agree_with_ffmpeg_and_a_lossy_past_shows():
    def ffmpeg(words):
        return subprocess.run(["ffmpeg", "-nostdin", *words.split()], capture_output=True, text=True, check=True).stderr

    write("a.wav", np.hstack([song(), song()[::-1]]) + 0.01 * noise((len(song()), 2)))
    ffmpeg("-i a.wav -b:a 128k -cutoff 16500 a.mp3")
    ffmpeg("-i a.mp3 decoded.wav")
    lines, said = surveyed("."), ffmpeg("-i a.wav -af ebur128=peak=true -f null -").rpartition("Summary")[2]
    for name, label in (("loudness_lufs", "I"), ("true_peak_dbtp", "Peak")):
        assert lines["a.wav"]["measures"][name] == pytest.approx(
            float(re.search(label + r": +(\S+)", said)[1]), abs=0.2
        )
    assert [lines[name]["faults"] for name in ("a.wav", "a.mp3", "decoded.wav")] == [[], ["lossy"], ["lossy"]]
    assert 15_800 < lines["decoded.wav"]["measures"]["bandwidth_hz"] < 17_000


def test_local_damage_in_a_long_file_is_placed_and_excerpts_agree_with_fix():
    rate = 8000
    long = cut(chord(240, rate), [(10 * rate, 10 * rate + 80)])
    long[120 * rate : 121 * rate] = (3 * long[120 * rate : 121 * rate]).clip(-0.3, 0.3)
    long[230 * rate] += 0.6
    write("local.wav", long, rate)
    write("wow.wav", wobbling(240, rate, 0.002, 0.55), rate)
    hiss = 0.004 * noise((60 * rate, 1))
    write("worn.wav", with_clicks(np.tile(song(rate), (15, 1)) + hiss, rate, per_second=20)[0], rate)
    lines = surveyed(".")
    assert lines["worn.wav"]["measures"]["noise_dbfs"] == pytest.approx(dbfs(hiss), abs=1)
    assert lines["local.wav"]["found"] == ["dropouts", "clipping", "clicks"]
    said = "; ".join(lines["local.wav"]["words"])
    assert "1 dropout at 0:10.0" in said and "from 2:00.0 to 2:00.9" in said and " 3:49.9" in said
    totals = json.loads(run("fix", "wow.wav", "--remove", "wow", "--dry-run", "--json").stdout)["totals"]
    for name in ("wow_percent", "wow_hz"):
        assert lines["wow.wav"]["measures"][name] == pytest.approx(totals[name], rel=0.05)


def test_the_three_tables_are_worst_first_and_keep_names_as_text(visit):
    write(HOSTILE, with_clicks(song(), per_second=45)[0])
    write("-light Δ.wav", with_clicks(song(), per_second=1)[0])
    write("clean.wav", song())
    Path("letter.wav").write_text("This is a letter, not a recording. " * 9)
    order = ["letter.wav", HOSTILE, "-light Δ.wav", "clean.wav"]
    shown = run("survey", ".", "-j", "1", status=1).stdout.decode()
    rows = [line for line in shown.splitlines()[1:] if line[0] != " "]
    assert [row.split()[0] for row in rows] == ["failed", "severe", "slight", "clean"]
    assert all(row.endswith(name) for row, name in zip(rows, order))

    assert not run("survey", ".", "-o", "s.csv", "-o", "s.html", "-j", "1", status=1).stdout
    with Path("s.csv").open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    assert [row["file"] for row in table] == ["letter.wav", f"'{HOSTILE}", "'-light Δ.wav", "clean.wav"]
    assert table[2]["found"] == "clicks" and float(table[2]["clicks_per_minute"]) == 60
    page = visit("s.html")
    assert listed(page) == order
    page.get_by_role("combobox").select_option("clicks")
    commands = page.locator("td code").all_inner_texts()
    assert commands == [row["suggested"] for row in table[1:3]] == re.findall(r"^ +(restore fix .*)", shown, re.M)
    path = f"{Path(RESTORE).parent}:{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", "\n".join(commands)], check=True, env=os.environ | {"PATH": path})
    assert len(list(Path().glob("*.restored.wav"))) == 2 and not Path("hacked").exists()


def test_files_are_chosen_as_for_fix_and_nothing_of_the_users_is_replaced():
    audio = np.hstack([song(), with_clicks(song()[::-1])[0]])
    for name in ("a/one.wav", "a/two.wav", "a/old/three.wav", "a/four.flac"):
        write(name, audio)
    Path("a/two.gaps.yaml").write_text("settings: {channels: left}\n")
    lines = surveyed("a", "--include", "*.wav", "--exclude", "old")
    assert {name: line["found"] for name, line in lines.items()} == {"one.wav": ["clicks"], "two.wav": []}
    lines = surveyed("--files-from", "-", "--channels", "2", input=b"a/four.flac\0")
    assert lines["four.flac"]["suggested"] == ["--remove", "clicks", "--channels", "2"]
    assert surveyed("-", input=Path("a/one.wav").read_bytes())["-"]["found"] == ["clicks"]
    Path("mine.csv").write_text("a/one.wav\n")
    assert "--force" in run("survey", "a", "-o", "mine.csv", status=1).stderr
    assert "overwrite" in run("survey", "--files-from", "mine.csv", "-o", "mine.csv", "--force", status=2).stderr
    assert ".csv or .html" in run("survey", "a", "-o", "out.wav", status=2).stderr
    assert "cannot be opened" in run("survey", "absent.wav", status=1).stderr


def test_a_cluster_gives_the_same_survey(cluster):
    write("in/a.wav", with_clicks(chord())[0])
    Path("in/b.wav").write_bytes(Path("in/a.wav").read_bytes()[:999])
    there = surveyed("in", "--scheduler", cluster[0], status=1)
    assert there["a.wav"]["measures"] == restore_cli.survey("in/a.wav").measures and there["a.wav"]["found"] == [
        "clicks"
    ]
    assert there["b.wav"]["faults"] == ["truncated"]


def test_auto_follows_the_survey_until_a_person_says_otherwise():
    worn = with_clicks(song(), per_second=45)[0]
    clean = write("in/clean.wav", song())
    write("in/worn.wav", worn)
    write("in/hum.wav", song() + mains(len(worn), 60))
    write("in/own.wav", worn)
    Path("in/own.gaps.yaml").write_text("settings: {remove: hum, sensitivity: 0.3}\n")

    def chosen(*words):
        said = run("fix", "in", "-o", "out", "-j", "1", *words).stderr
        used = {name: record(f"out/{name}.wav")["settings"] for name in ("clean", "worn", "hum", "own")}
        return said, {name: (",".join(each["remove"]), each["sensitivity"]) for name, each in used.items()}

    expected = {"clean": ("", 0.5), "worn": ("clicks", 0.6), "hum": ("hum", 0.5), "own": ("hum", 0.3)}
    assert chosen("--profile", "auto")[1] == expected
    assert np.array_equal(read("out/clean.wav"), clean)
    assert re.search("found hum at 60.0.* chose --remove hum", record("out/hum.wav")["notes"][0])
    shutil.copytree("out", "first")
    assert "4 up to date" in chosen("--profile", "auto")[0]
    assert all(Path("out", name).read_bytes() == Path("first", name).read_bytes() for name in names("out"))
    assert chosen("--profile", "auto", "--sensitivity", "0.5")[1]["worn"] == ("clicks", 0.5)
    assert chosen("--profile", "auto")[1] == expected
    assert run("detect", "in/clean.wav", "--profile", "auto").stderr.count("no damage") == 1


def test_python_surveys_files_and_arrays_alike():
    audio = write("a.wav", with_clicks(song())[0])
    seen = restore_cli.survey("a.wav")
    assert seen == restore_cli.survey(audio, RATE) and seen.found == ["clicks"]
    assert restore_cli.fix_file("a.wav", profile="auto").record.settings["remove"] == ["clicks"]
    assert (
        sdr(read("a.restored.wav"), restore_cli.fix(audio, RATE, settings=restore_cli.Settings(**seen.settings)).audio)
        > 60
    )
    for wrong in (lambda: restore_cli.survey(audio), lambda: restore_cli.load_profile("auto")):
        with pytest.raises(restore_cli.UsageError):
            wrong()
    with pytest.raises(restore_cli.RestoreError, match="absent"):
        restore_cli.survey("absent.wav")
