"""A setting for a stage that does not run is refused or named."""

from pathlib import Path

from tests.support import chord, names, run, write


def test_a_setting_typed_for_a_stage_that_does_not_run():
    write("side.wav", chord(0.2))
    for words in (("--reduction", "9"), ("--noise-from", "0-0.1", "--profile", "gentle")):
        assert "give --remove clicks,hiss" in run("fix", "side.wav", *words, status=2).stderr
    assert (
        "does not remove clicks" in run("detect", "side.wav", "--profile", "tape", "--sensitivity", 1, status=2).stderr
    )
    assert names() == ["side.wav"]
    # The command line says what to do, so this is a script that passes every option.
    assert "can do nothing" in run("fix", "side.wav", "--remove", "none", "--reduction", "9", "-q").stderr
    Path("mine.yaml").write_text("remove: none\nreduction: 9")
    assert run("fix", "side.wav", "--profile", "mine.yaml", "-q").stderr == ""
    Path("side.gaps.yaml").write_text("- {start: 0.0, end: 0.2, kind: hiss}")
    assert run("fix", "side.wav", "--profile", "mine.yaml", "--reduction", "6", "-q", "-n").stderr == ""


def test_noise_from_serves_hum_alone_and_must_lie_in_the_file():
    write("side.wav", chord(1))
    assert run("fix", "side.wav", "--remove", "hum", "--noise-from", "0.1-0.9", "-q").stderr == ""
    for kind in ("hum", "hiss"):
        said = run("fix", "side.wav", "--remove", kind, "--noise-from", "0.5-7", status=2).stderr
        assert "0.5-7 goes past the end of the audio, at 0:01.000" in said
