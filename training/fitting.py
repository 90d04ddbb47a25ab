"""What the training scripts share."""

import multiprocessing
from pathlib import Path

import numpy as np
import torch
from torch import nn

from restore_cli.dsp.networks import DILATIONS, neighbours

WEIGHTS = Path(__file__).parent.parent / "restore_cli" / "dsp" / "weights"
HELD_OUT_EVERY = 12


def gather(work, folder, repeats):
    """`work(path, seed)` for each clip several times over: the results to learn from, and those to check on."""
    paths = sorted(Path(folder).glob("*.wav"))
    tasks = [(path, index * 1000 + repeat) for index, path in enumerate(paths) for repeat in range(repeats)]
    with multiprocessing.get_context("fork").Pool() as pool:
        results = [
            (seed // 1000 % HELD_OUT_EVERY == 0, result)
            for (_, seed), result in zip(tasks, pool.starmap(work, tasks, 16))
        ]
    return [[result for held_out, result in results if result and held_out == wanted] for wanted in (False, True)]


def convolution_layers(inputs, width, outputs):
    linears = nn.ModuleList(
        [nn.Linear(inputs, width), *(nn.Linear(3 * width, width) for _ in DILATIONS), nn.Linear(width, outputs)]
    )
    nn.init.zeros_(linears[-1].weight)
    nn.init.zeros_(linears[-1].bias)
    return linears


def convolve(linears, rows, places):
    """`networks.convolution`, with gradients."""
    state = linears[0](torch.from_numpy(rows).float()).relu()
    for layer, dilation in zip(linears[1:-1], DILATIONS):
        taps = torch.from_numpy(neighbours(places, dilation).ravel())
        state = state + layer(nn.functional.pad(state, (0, 0, 0, 1)).index_select(0, taps).view(len(state), -1)).relu()
    return linears[-1](state)


def optimise(model, loss_at, steps, peak_rate, report):
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, peak_rate, total_steps=steps, pct_start=0.1)
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        loss_at(step).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if step % (steps // 8) == 0:
            with torch.no_grad():
                print(step, report(), flush=True)


def save(name, linears):
    arrays = [array.detach().numpy().astype(np.float16) for each in linears for array in (each.weight.T, each.bias)]
    np.savez_compressed(WEIGHTS / f"{name}.npz", *arrays)
