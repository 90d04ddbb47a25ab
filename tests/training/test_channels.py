"""A short run of the script that fits the channel relations."""

import numpy as np
from click.testing import CliRunner

from restore_cli.dsp.networks import WEIGHTS


def test_a_short_fit_writes_weights_of_the_shipped_shape(training, tmp_path):
    from training.channels import main
    from training.material import save, synthesised, write_index

    crackles = [("disc", np.random.default_rng(seed).standard_t(2, (88200, 2)), 44100) for seed in range(2)]
    noise = save(tmp_path, "crackle", crackles, "synthesised", ("learn", "check"), "noise")
    write_index(tmp_path, [*synthesised(tmp_path, most=3), *noise])
    for task, words in ("fit", "inverted from 0.98"), ("limits", "NOISE_LIMITS"):
        result = CliRunner().invoke(main, [str(tmp_path), task, "--scale", "0.01"], catch_exceptions=False)
        assert words in result.output
    with np.load("weights/channels.npz") as new, np.load(WEIGHTS / "channels.npz") as shipped:
        assert [each.shape for each in new.values()] == [each.shape for each in shipped.values()]
        assert all(np.isfinite(each).all() for each in new.values())
