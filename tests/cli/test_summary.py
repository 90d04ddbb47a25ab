"""What `fix` says when it is done."""

import json

from tests.support import chord, cut, run, write, write_gaps


def test_it_names_the_engine_and_says_when_an_output_was_replaced():
    write("in/song.wav", cut(chord(0.2), [(4000, 4020)]))
    write_gaps([(4000, 4020)], "in/song.gaps.yaml")
    one = "fix", "in/song.wav", "-o", "out/", "--remove", "none", "--method"
    first, again, second = (run(*one, method).stderr for method in ("ml", "ml", "em"))
    assert "out/song.wav: 1 gap" in first and "engine ml" in first and "replac" not in first + again
    assert "out/song.wav (replacing the earlier output): 1 gap" in second and "engine em" in second
    done = run("fix", "in", "-o", "out", "--remove", "none", "--force", "--json")
    assert "1 earlier output replaced" in done.stderr
    assert json.loads(done.stdout).items() >= {"replaced": True, "method": "ml"}.items()


def test_no_engine_is_named_where_none_was_used():
    write("song.wav", chord(0.1))
    assert "engine" not in run("fix", "song.wav", "--remove", "none").stderr
