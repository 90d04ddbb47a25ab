"""`restore compare`, which scores the engines."""

import json

from restore_cli.engines import ENGINES
from tests.support import SAMPLES, run, write_gaps


def test_compare_scores_every_engine():
    write_gaps([(60_000, 60_100)])
    lines = run("compare", SAMPLES / "song.clean.wav", "--gaps", "gaps.yaml", "--json").stdout.splitlines()
    scores = [json.loads(line) for line in lines]
    assert [score["method"] for score in scores] == list(ENGINES)
    assert all(score["sdr_db"] > 15 and abs(score["energy_index_db"]) < 1 and score["trials"] == 2 for score in scores)
