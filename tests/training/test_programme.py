"""The networks that are fitted are those that the product runs."""

import numpy as np
import pytest

from restore_cli.analysis import programme
from restore_cli.analysis.overview import Overview
from restore_cli.analysis.programme_features import features_of
from restore_cli.streaming.source import ArraySource
from restore_cli.streaming.workers import Workers
from tests.support import RATE, song


def test_a_padded_block_is_heard_alike_in_training_and_in_the_product(training):
    import torch

    from training.programme import Networks, block_tensors
    from training.programme_examples import Example

    weights = {name: torch.from_numpy(each) for name, each in programme.weights().items()}
    sizes = {name.removesuffix(".weight"): each.shape[::-1] for name, each in weights.items() if each.ndim == 2}
    networks = Networks({name: torch.nn.Linear(*size) for name, size in sizes.items()})
    networks.load_state_dict(weights)
    overview = Overview(ArraySource(song(), RATE), Workers())
    (features,) = (features_of(block, overview.fine_hz) for block in overview.blocks())
    example = Example("music", True, 60, [features], np.ones((overview.steps, 5), np.float32))
    with torch.no_grad():
        block, steps = networks.hear(*block_tensors([example])[:3])
    heard = programme.hear(features)
    assert block.item() == pytest.approx(heard.log_odds, abs=1e-3)
    assert steps[0, : overview.steps].numpy() == pytest.approx(heard.steps, abs=1e-3)
