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
