"""Fit the networks that find the programme, and report how often they are wrong.

usage: python -m training.programme WORK_FOLDER [fit | check | test]

`fit` writes WORK_FOLDER/weights/programme.npz, and prints its rates of error on the `check` split. Copy it into the
package if they are better. `check` and `test` print those of the package's weights, on that split.
Examples are kept in WORK_FOLDER/cache/programme; delete them after a change to the features or the examples.
"""

import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, pad

from restore_cli.analysis import programme
from restore_cli.analysis.overview import SLICES_A_STEP, STEPS_A_BLOCK
from training.network import candidates_folder
from training.programme_examples import AMBIENCES, UNKNOWN, Example, Labels, example, overview_of
from training.recordings import Category, Split, recordings

EXAMPLES: dict[Split, int] = {"learn": 14400, "check": 1600, "test": 400}
EXAMPLES_A_FILE = 400
REPORTED_SECONDS = 20  # from the start of each recording
WIDTHS = {"slices": 24, "steps": 48, "context": 24}
HEARING_UPDATES, MARKING_UPDATES, PEAK_RATE, DECAY = 6000, 1500, 4e-3, 0.2
HEARD_LABELS = Labels._fields.index("kept")  # the first network learns those before it
LEAST_HEARD_STEPS = 3  # in a block that is said to hold programme, unless that is over half of it


def examples(work: Path, split: Split) -> list[Example]:
    found = []
    for first in range(0, EXAMPLES[split], EXAMPLES_A_FILE):
        path = work / "cache" / "programme" / f"{split}_{first}.pickle"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps([example(work, split, first + each) for each in range(EXAMPLES_A_FILE)]))
        found += pickle.loads(path.read_bytes())
    # Left out: those that a copy made too short, and those whose programme was a rest or was drowned.
    return [
        each
        for each in found
        if len(each.labels) >= programme.LEAST_STEPS and each.has_programme == np.isfinite(each.lead_db)
    ]


class Networks(nn.ModuleDict):
    """As in `restore_cli.analysis.programme`, with gradients, on batches. A mask is zero beyond each one's end."""

    def add_convolution(self, name: str, inputs: int) -> None:
        self[name] = nn.Linear(inputs, WIDTHS[name])
        for dilation in programme.DILATIONS[name]:
            self[f"{name}_{dilation}"] = nn.Linear(3 * WIDTHS[name], WIDTHS[name])

    def convolved(self, name: str, rows: Tensor, mask: Tensor) -> Tensor:
        state: Tensor = self[name](rows).relu() * mask
        for dilation in programme.DILATIONS[name]:
            padded = pad(state, (0, 0, dilation, dilation))
            taps = torch.cat([padded[:, : state.shape[1]], state, padded[:, 2 * dilation :]], dim=2)
            state = state + self[f"{name}_{dilation}"](taps).relu() * mask
        return state

    def hear(self, slices: Tensor, steps: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        slices = self.convolved("slices", slices, mask.repeat_interleave(SLICES_A_STEP, dim=1))
        slices = slices.unflatten(1, (-1, SLICES_A_STEP))
        state = self.convolved("steps", torch.cat([slices.mean(2), slices.amax(2), steps], dim=2), mask)
        return self["block"](torch.cat([state.sum(1) / mask.sum(1), state.amax(1)], dim=1))[:, 0], self["heard"](state)

    def save(self, folder: Path) -> None:
        """From now on the product's code uses these weights."""
        arrays = {name: each.numpy().astype(np.float16) for name, each in self.state_dict().items()}
        folder.mkdir(exist_ok=True)
        programme.WEIGHTS_FILE = folder / programme.WEIGHTS_FILE.name
        np.savez_compressed(programme.WEIGHTS_FILE, **arrays)
        programme.weights.cache_clear()


def _stacked(arrays: Sequence[np.ndarray], length: int, filler: float = 0) -> Tensor:
    stack = np.full((len(arrays), length, arrays[0].shape[1]), filler, np.float32)
    for row, each in zip(stack, arrays):
        row[: len(each)] = each
    return torch.from_numpy(stack)


def _masks(arrays: Sequence[np.ndarray], length: int) -> Tensor:
    return _stacked([np.ones((len(each), 1)) for each in arrays], length)


def _cross_entropy(log_odds: Tensor, labels: Tensor) -> Tensor:
    is_known = labels != UNKNOWN
    return binary_cross_entropy_with_logits(log_odds[is_known], labels[is_known])


def _block_label(heard: np.ndarray) -> int:
    if (heard == 1).sum() >= min(LEAST_HEARD_STEPS, len(heard) / 2):
        return 1
    return UNKNOWN if heard.any() else 0


def block_tensors(found: list[Example]) -> list[Tensor]:
    blocks = [block for each in found for block in each.blocks]
    labels = [
        part
        for each in found
        for part in np.split(each.labels, np.cumsum([len(b.steps) for b in each.blocks[:-1]], dtype=int))
    ]
    return [
        _stacked([each.slices for each in blocks], STEPS_A_BLOCK * SLICES_A_STEP),
        _stacked([each.steps for each in blocks], STEPS_A_BLOCK),
        _masks(labels, STEPS_A_BLOCK),
        torch.tensor([_block_label(each[:, 0]) for each in labels]).float(),
        _stacked([each[:, :HEARD_LABELS] for each in labels], STEPS_A_BLOCK, UNKNOWN),
    ]


def _context_rows(each: Example) -> np.ndarray:
    parts = [(block.wide_levels_db, block.is_silent, programme.hear(block).steps) for block in each.blocks]
    return programme.context_rows(*map(np.concatenate, zip(*parts)))


def _context_tensors(found: list[Example]) -> list[Tensor]:
    found = [each for each in found if each.has_programme]
    rows, length = [_context_rows(each) for each in found], max(len(each.labels) for each in found)
    labels = [each.labels[:, HEARD_LABELS:] for each in found]
    return [_stacked(rows, length), _masks(rows, length), _stacked(labels, length, UNKNOWN)]


def _optimise(
    networks: Networks, loss: Callable[..., Tensor], learn: list[Tensor], check: list[Tensor], updates: int, batch: int
) -> None:
    """Only the layers that `loss` uses are changed."""
    optimiser = torch.optim.AdamW(networks.parameters(), weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_RATE, updates, pct_start=0.1)
    for update in range(1, updates + 1):
        picks = torch.randint(len(learn[0]), (batch,))
        optimiser.zero_grad()
        loss(*(each[picks] for each in learn), is_learning=True).backward()
        nn.utils.clip_grad_norm_(networks.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if update % (updates // 4) == 0:
            with torch.no_grad():
                seen = loss(*(each[: len(check[0])] for each in learn))
                print(f"update {update}: loss {seen:.4f} learned, {loss(*check):.4f} held out", flush=True)


def _mean_evidence(each: Example) -> float:
    return float(np.mean([programme.evidence_of(programme.hear(block)) for block in each.blocks]))


def _calibrate(layer: nn.Module, found: list[Example]) -> None:
    """Platt's scaling, on held-out files, with both answers equally common."""
    scores = torch.tensor([[np.log(_mean_evidence(each) + 1e-30) / programme.ODDS_POWER] for each in found]).float()
    labels = torch.tensor([[each.has_programme] for each in found]).float()
    shares = torch.where(labels > 0, labels.mean(), 1 - labels.mean())
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = binary_cross_entropy_with_logits(layer(scores), labels, 1 / shares)
        value.backward()
        return value

    optimiser.step(loss)


def fit(work: Path) -> None:
    torch.manual_seed(0)
    learn, check, networks = examples(work, "learn"), examples(work, "check"), Networks()
    networks.add_convolution("slices", learn[0].blocks[0].slices.shape[1])
    networks.add_convolution("steps", 2 * WIDTHS["slices"] + learn[0].blocks[0].steps.shape[1])
    networks.update({"block": nn.Linear(2 * WIDTHS["steps"], 1), "heard": nn.Linear(WIDTHS["steps"], HEARD_LABELS)})

    def hearing_loss(
        slices: Tensor, steps: Tensor, mask: Tensor, of_block: Tensor, of_steps: Tensor, is_learning: bool = False
    ) -> Tensor:
        if is_learning:  # there are few recordings of noise, and this keeps them from being known by heart
            steps = steps + 0.2 * torch.randn(len(steps), 1, steps.shape[2])
            steps, slices = (each * dropout(torch.ones_like(each[:, :1]), 0.08) for each in (steps, slices))
        block, heard = networks.hear(slices, steps, mask)
        notes = _cross_entropy(heard[..., 1:], of_steps[..., 1:])
        return _cross_entropy(block, of_block) + 0.5 * _cross_entropy(heard[..., 0], of_steps[..., 0]) + 0.5 * notes

    _optimise(networks, hearing_loss, block_tensors(learn), block_tensors(check), HEARING_UPDATES, 48)
    networks.save(candidates_folder(work))
    networks["file"] = nn.Linear(1, 1)
    _calibrate(networks["file"], check)
    learn_rows = _context_tensors(learn)
    networks.add_convolution("context", learn_rows[0].shape[2])
    networks["marks"] = nn.Linear(WIDTHS["context"], 1)

    def marking_loss(rows: Tensor, mask: Tensor, labels: Tensor, is_learning: bool = False) -> Tensor:
        if is_learning:  # the first network is surer of these examples than it will be of others
            rows[..., :HEARD_LABELS] += 0.3 * torch.randn(len(rows), 1, HEARD_LABELS)
        return _cross_entropy(networks["marks"](networks.convolved("context", rows, mask)), labels)

    _optimise(networks, marking_loss, learn_rows, _context_tensors(check), MARKING_UPDATES, 64)
    networks.save(candidates_folder(work))


def report(found: list[Example]) -> None:
    """By the product's own code."""
    tallies: dict[str, list[float]] = defaultdict(list)
    for each in found:
        probability = programme.file_probability(_mean_evidence(each))
        is_wrong, length = (
            (probability >= 0.5) != each.has_programme,
            "under 3 s" if len(each.labels) < 8 else "3 s or more",
        )
        title = "missed" if each.has_programme else "taken for programme"
        names = [length, *([each.kind.split(" of ")[0]] if len(each.labels) >= 8 else [])]
        names += ["within 3 dB of the noise"] * (len(each.labels) >= 8 and abs(each.lead_db) <= 3)
        for name in names:
            tallies[f"files {title}: {name}"].append(is_wrong)
        tallies[f"calibration: files given {min(int(probability * 5), 4) / 5:.1f} and up that have one"].append(
            each.has_programme
        )
        if each.has_programme:
            steps, labels = programme.mark(_context_rows(each)), Labels(*each.labels.T)
            is_kept = np.zeros(len(steps), bool)
            for start, stop in programme.stretches_of(steps):
                is_kept[start:stop] = True
            tallies["steps cut: programme"] += list(~is_kept[labels.kept == 1])
            tallies["steps cut: applause"] += list(~is_kept[labels.applause == 1])
            tallies["steps kept: no programme"] += list(is_kept[labels.kept == 0])
            tallies["steps kept: thuds"] += list(is_kept[(labels.kept == 0) & (labels.thud == 1)])
            for step, label in zip(steps[labels.kept != UNKNOWN], labels.kept[labels.kept != UNKNOWN]):
                tallies[f"calibration: steps given {min(int(step * 5), 4) / 5:.1f} and up that are programme"].append(
                    label
                )
    for name, tally in sorted(tallies.items()):
        print(f"{name:64} {np.mean(tally):7.2%} of {len(tally)}")


def report_recordings(work: Path, split: Split) -> None:
    """As they were published, with nothing added."""
    categories: tuple[Category, ...] = ("music", "speech", "ambience")
    for category in categories:
        chosen = [
            each for each in recordings(work, split, category) if category != "ambience" or each.kind in AMBIENCES
        ]
        present, cut = [], []
        for each in chosen:
            overview = overview_of(each.read(0, REPORTED_SECONDS).T, each.rate)
            found = programme.find_programme(overview)
            present.append(found.is_present)
            peaks_db = np.concatenate([block.swings_db for block in overview.blocks()])
            frames = np.flatnonzero(peaks_db > peaks_db.max() - 50) * overview.slice_frames
            cut += list(np.searchsorted(found.stretches.ravel(), frames, "right") % 2 == 0)
        print(f"{category}: {sum(present)} of {len(present)} recordings have a programme;", end=" ")
        print(f"{np.mean(cut):.2%} of the sound within 50 dB of their peaks lies outside it")


def main(work: Path, task: str = "fit") -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with threadpool_limits(1):
        if task == "fit":
            fit(work)
        split: Split = "test" if task == "test" else "check"
        report(examples(work, split))
        report_recordings(work, split)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
