"""A few steps of every network, on synthesised material, and the step that adopts weights."""

import re
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from restore_cli.dsp import networks
from restore_cli.dsp.networks import WEIGHTS

NAMES = ("classifier", "envelope", "floor", "gains", "dips", "dip_loss", "rumble", "pauses")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def figures(output):
    return np.array(re.findall(r": (\S+) shipped, (\S+) new", output), float)


@pytest.mark.parametrize("name", NAMES)
def test_a_short_run_from_nothing_is_exported_to_the_work_folder_and_is_not_adopted(training, work, name):
    before, shipped = contents(WEIGHTS), shutil.copytree(WEIGHTS, "shipped")
    assert "step" in training("train", work, name, "--from-nothing", "--scale", 0.0002)
    compared = figures(training("adopt", work, name, "--scale", 0.02, "--shipped", shipped, status=1))
    assert np.isfinite(compared).all() and (compared[:, 1] > compared[:, 0]).any()
    assert contents(shipped) == contents(WEIGHTS) == before


@pytest.mark.parametrize("name", NAMES)
def test_the_product_gets_the_same_outputs_from_weights_that_were_loaded_and_exported(training, monkeypatch, name):
    network = import_module(f"training.{name}").NETWORK
    model = network.new_model()
    network.load(model, WEIGHTS)
    network.export(model.eval(), Path())

    def outputs(folder):
        monkeypatch.setattr(networks, "WEIGHTS", folder)
        if network.files[0].endswith(".npz"):
            return [x for file in network.files for layer in networks.layers.__wrapped__(file[:-4]) for x in layer]
        session = networks._session.__wrapped__(name)
        planes = np.random.default_rng(0).standard_normal((1, session.get_inputs()[0].shape[1], 48, 64), np.float32)
        return session.run(None, {"planes": planes})

    for exported, shipped in zip(outputs(Path()), outputs(WEIGHTS), strict=True):
        np.testing.assert_allclose(exported, shipped, atol=1e-4)


def test_weights_are_adopted_only_if_they_validate_better(training, work):
    training("train", work, "envelope", "--from-nothing", "--scale", 0.0002)
    Path(work / "weights").rename("shipped")
    poor = contents("shipped")
    shutil.copytree(WEIGHTS, work / "weights")
    adopt = ("adopt", work, "envelope", "--scale", 0.02, "--shipped", "shipped")
    training(*adopt, "--dry-run")
    assert contents("shipped") == poor
    assert "envelope: adopted" in training(*adopt)
    assert contents("shipped") == {"envelope.npz": contents(WEIGHTS)["envelope.npz"]}
    assert "No better" in training(*adopt, status=1)


def test_fewer_false_alarms_do_not_excuse_more_misses(training):
    from training.classifier import NETWORK
    from training.network import is_better

    before = dict.fromkeys(NETWORK.tolerances, 0.2) | {"false alarms an hour": 100}
    assert is_better(NETWORK, before, before | {"false alarms an hour": 10})
    assert not is_better(NETWORK, before, before | {"false alarms an hour": 10, "share of clicks missed": 0.22})


def test_tuning_starts_from_the_shipped_weights_and_a_finished_run_is_not_repeated(training, work):
    command = ("train", work, "classifier", "--scale", 0.001)
    assert "step 5," in training(*command)
    tuned = contents(work / "weights")
    with np.load(work / "weights/classifier.npz") as new, np.load(WEIGHTS / "classifier.npz") as old:
        assert 0 < max(np.abs(new[key] - old[key]).max() for key in old.files[:-1]) < 0.05
    assert "step" not in training(*command)
    assert contents(work / "weights") == tuned


def test_a_step_that_was_left_out_is_named(training, work):
    assert "python -m training material empty" in training("train", "empty", "dips", status=1)
    assert "python -m training train work dips" in training("adopt", work, "dips", status=1)
