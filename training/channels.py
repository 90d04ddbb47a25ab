"""Fits the network that tells how two channels are related, and the limits of a dead channel.

    python -m training.channels WORK fit      writes WORK/weights/channels.npz, and prints how it does on `check`
    python -m training.channels WORK limits   proposes constants for restore_cli/analysis/dead_channel.py
    python -m training.channels WORK test     prints how the shipped weights and limits do on `test`

Examples are made on the spectra that the product measures, where a gain, a filter or a short delay is a multiplication.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import click
import numpy as np
import torch
from numpy.random import Generator
from scipy import optimize, signal
from threadpoolctl import threadpool_limits

from restore_cli.analysis import dead_channel
from restore_cli.analysis.channel_features import pair_features
from restore_cli.analysis.channel_spectra import EXCERPT_FRAMES, bin_spacing_hz, spectra_of
from restore_cli.analysis.channels import CLASSES, most_likely
from restore_cli.dsp.networks import perceptron
from restore_cli.dsp.stft import power_of
from training.recordings import Category, Split, recordings

RATES = (22050, 24000, 16000)  # their frames last as long as those of 44.1, 48 and 32 kHz
RATE_SHARES = (0.6, 0.3, 0.1)
CLIP_SECONDS, NOISE_SECONDS = (7, 13, 13, 37), 40  # the longest clip fills all the excerpts that are judged
BATCH_SCALE = 0.1
EXAMPLES_A_CLIP = 14
CLIP_COUNTS: dict[Category, int] = {"music": 640, "speech": 150, "percussion": 60, "ambience": 30}
SAME, STEREO, SEPARATE, INVERTED_MONO, INVERTED_STEREO = range(len(CLASSES))
NARROWEST_STEREO = 0.003  # the share of its power in which a published track's channels must differ, to count as stereo
WIDTH, STEPS, PEAK_RATE, WEIGHT_DECAY = 64, 3000, 4e-3, 0.2
NOISE_MARGIN = 1.5  # of each limit over the most that steady noise reaches here, since real files last for hours

INVERSION = np.array([1, -1], np.float32)[:, None, None]
Spectra = np.ndarray  # channels by frames by bins, or frames by bins


def _log_uniform(generator: Generator, low: float, high: float) -> float:
    return float(np.exp(generator.uniform(np.log(low), np.log(high))))


def _decibels(generator: Generator, low: float, high: float) -> float:
    return float(10 ** (generator.uniform(low, high) / 20))


def _hertz(spectra: Spectra, rate: int) -> np.ndarray:
    return (np.arange(spectra.shape[-1]) * bin_spacing_hz(rate)).astype(np.float32)


def _level(spectra: Spectra) -> float:
    """Above the rumble."""
    return float(np.sqrt(power_of(spectra[..., 6:]).mean())) + 1e-12


def _equaliser(generator: Generator, hertz: np.ndarray, deviation_db: float) -> np.ndarray:
    knots = 20 * 2.5 ** np.arange(generator.uniform(-1, 0), 8)
    return np.asarray(np.interp(hertz, knots, 10 ** (generator.normal(0, deviation_db, len(knots)) / 20)), np.float32)


def _stretch(generator: Generator, spectra: Spectra, frames: int) -> Spectra:
    """From a random place, and repeated if it is too short."""
    start = generator.integers(max(1, spectra.shape[-2] - frames + 1))
    return spectra.take(start + np.arange(frames), axis=-2, mode="wrap")


@cache
def _noises(work: Path, split: Split, rate: int) -> dict[str, list[Spectra]]:
    generator, frames = np.random.default_rng([rate, len(split)]), NOISE_SECONDS * rate
    time = np.arange(frames) / rate

    def crackle() -> np.ndarray:
        x, count = 0.02 * generator.standard_normal(frames), int(NOISE_SECONDS * _log_uniform(generator, 2, 3000))
        x[generator.integers(frames, size=count)] += generator.standard_t(generator.uniform(2, 5), count)
        return np.asarray(
            x * 10 ** (generator.uniform(0, 0.15) * np.sin(2 * np.pi * time * generator.uniform(0.5, 1.3)))
        )

    def hum() -> np.ndarray:
        drift = _log_uniform(generator, 0.002, 0.08) * np.sin(time * generator.uniform(0.2, 3))
        phase, slope = 2 * np.pi * np.cumsum(generator.choice([50, 60]) + drift) / rate, generator.uniform(0.7, 2.5)
        orders = np.arange(1, 50)
        cycle = np.fft.irfft(np.append(0, (generator.normal(size=(49, 2)) @ [1, 1j]) / orders**slope), 4096)
        return np.asarray(np.interp(phase / (2 * np.pi), np.arange(4096) / 4096, cycle, period=1))

    recorded = recordings(work, "learn" if split == "learn" else "check", "noise")
    made = {
        "hiss": [generator.standard_normal(frames) for _ in range(3)],
        "crackle": [crackle() for _ in range(10)],
        "hum": [hum() for _ in range(10)],
        "recorded": [row for each in recorded if each.kind != "hum" for row in each.read(rate=rate).T],
    }
    return {kind: [spectra_of(x.astype(np.float32), rate) for x in sounds] for kind, sounds in made.items()}


def _noise(generator: Generator, bank: dict[str, list[Spectra]], kind: str, frames: int, rate: int) -> Spectra:
    """Two unrelated channels of one colour, at unit level."""
    chosen = bank[kind][generator.integers(len(bank[kind]))]
    one = _stretch(generator, chosen, frames)
    other = _stretch(generator, np.roll(chosen, len(chosen) // 3, axis=0)[::-1], frames)
    hertz = _hertz(one, rate)
    slope = 0 if kind in ("hum", "recorded") else generator.uniform(-0.2, 0.9)
    pair = np.array([one, other]) * _equaliser(generator, hertz, 4) * np.hypot(hertz, 40) ** np.float32(-slope)
    return np.asarray(pair / (np.sqrt(power_of(pair).mean()) if kind == "hum" else _level(pair)))


def _medium(generator: Generator, bank: dict[str, list[Spectra]], frames: int, rate: int) -> Spectra:
    """A medium's noise at about unit level. Each part is lateral, vertical or each channel's own, by chance."""
    total = np.zeros((), np.complex64)
    for kind, chance in ("hiss", 1), ("crackle", 0.4), ("recorded", 0.3), ("hum", 0.3), ("rumble", 0.4):
        if generator.random() < chance:
            one, other = _noise(generator, bank, kind.replace("rumble", "hiss"), frames, rate)
            vertical = _decibels(generator, *[(0, 0), (0, 20), (-20, 20)][generator.integers(3)])
            pair = np.array([one + vertical * other, one - vertical * other]) / float(np.hypot(1, vertical))
            if kind == "rumble":
                pair *= 10 / (1 + (_hertz(one, rate) / _log_uniform(generator, 30, 200)) ** 3)
            total = total + pair * _decibels(generator, -12, 3)
    total[generator.integers(2)] *= _decibels(generator, -35, 0) if generator.random() < 0.3 else 1
    return total


def _widened(generator: Generator, audio: np.ndarray, rate: int) -> np.ndarray:
    """Stereo by one of the means that bring its channels nearest to opposite phase."""
    mid, side, frames = audio.mean(axis=0), (audio[0] - audio[-1]) / 2, audio.shape[1]
    time, effect = np.arange(frames), generator.integers(7)
    if effect == 0:  # a widener
        side = side * min(_log_uniform(generator, 1.5, 6), 1.1 * mid.std() / (side.std() + 1e-9))
    elif effect == 1:  # a delay
        return np.array([mid, np.roll(mid, round(rate * _log_uniform(generator, 0.002, 0.04)))])
    elif effect == 2:  # a chorus
        sweep = 0.003 * np.sin(2 * np.pi * time / rate * _log_uniform(generator, 0.1, 3))
        side = generator.uniform(0.4, 1.1) * np.interp(time - rate * (0.012 + sweep), time, mid)
    else:  # spaced microphones in a hall, with a player or two off the centre line
        heard = (signal.oaconvolve(each[None], _hall(generator, rate), axes=1)[:, :frames] for each in (mid, 2 * side))
        return np.asarray(sum(heard))
    return np.array([mid + side, mid - side])


def _hall(generator: Generator, rate: int) -> np.ndarray:
    """The responses of two microphones to one player: the direct sound, early reflections and a tail."""
    responses = generator.standard_normal((2, rate)) * np.exp(-np.arange(rate) / rate * generator.uniform(5, 30))
    responses /= np.linalg.norm(responses[0])
    for row, delay_seconds in zip(responses, (0, _log_uniform(generator, 0.0004, 0.006))):
        row[generator.integers(rate // 300, rate // 20, 6)] += generator.uniform(0, 0.5, 6)
        row[round(delay_seconds * rate)] += generator.uniform(0.2, 2.5)
    return responses.astype(np.float32)


def _noisy_beats(generator: Generator, rate: int) -> np.ndarray:
    """A programme with no partials at all, such as brushes or a steam engine."""
    phase = np.arange(12 * rate) / rate * generator.uniform(1, 5) % 1
    envelope = (phase < generator.uniform(0.2, 0.6)) * np.exp(-phase * generator.uniform(0, 6)) + 0.01
    one, other = generator.standard_normal((2, len(phase))) * envelope
    return np.array([one + 0.5 * other, one - 0.5 * other], np.float32)


def _steady_chord(generator: Generator, rate: int) -> np.ndarray:
    """A drone or line-up tones. Its partials meet two microphones in any phase."""
    time, root = np.arange(12 * rate) / rate, _log_uniform(generator, 80, 500)
    pitches = np.outer(root * 2 ** (generator.integers(12, size=3) / 12), [1, 2, 3, 5]).ravel()
    tones = (np.sin(2 * np.pi * each * time + generator.uniform(0, 6.3, (2, 1))) / each for each in pitches)
    return np.asarray(sum(tones), np.float32)


def _clips(
    work: Path, split: Split, generator: Generator, scale: float
) -> Iterator[tuple[int, Spectra, Spectra, Category]]:
    """The rate, the spectra of a stereo clip, those of a widened version, and its category."""
    categories = [name for name, count in CLIP_COUNTS.items() if recordings(work, split, name) for _ in range(count)]
    for index in generator.permutation(len(categories))[: max(8, round(scale * len(categories)))]:
        rate, choices = int(generator.choice(RATES, p=RATE_SHARES)), recordings(work, split, categories[index])
        audio = (
            choices[generator.integers(len(choices))]
            .excerpt(generator, generator.choice(CLIP_SECONDS), rate)
            .T[[0, -1]]
        )
        if generator.random() < 0.06:
            audio = (_steady_chord if generator.random() < 0.6 else _noisy_beats)(generator, rate)
        if audio.shape[1] > 2 * rate and audio.any():
            both = (spectra_of(each.astype(np.float32), rate) for each in (audio, _widened(generator, audio, rate)))
            plain, wide = (each / _level(each) for each in both)
            yield rate, plain, wide, categories[index]


def _is_stereo(pair: Spectra) -> bool:
    left, right = pair
    return bool(
        abs(np.vdot(left, right)) ** 2 < (1 - NARROWEST_STEREO) * np.vdot(left, left).real * np.vdot(right, right).real
    )


def _programme(generator: Generator, plain: Spectra, other: Spectra, rate: int) -> tuple[Spectra, int]:
    """A pair with no noise and the right polarity, and its class."""
    hertz, choice = _hertz(plain, rate), generator.random()
    mono = plain.mean(axis=0) if generator.random() < 0.5 else plain[0]
    if choice < 0.42:
        pair = np.array([mono, mono])
        if generator.random() < 0.3:  # a groove's distortion, which differs between its walls
            pair += np.roll(mono, generator.integers(5, 40), axis=-1) * _decibels(generator, -45, -22) * INVERSION
        return pair, SAME
    if choice < 0.76:
        return plain, STEREO if _is_stereo(plain) else SAME
    mono, other = mono / _level(mono), other[0] / _level(other[0]) * _decibels(generator, -15, 0)
    if choice < 0.82:  # instruments panned hard to each side, with or without a voice between them
        is_left = np.sin(np.log(hertz + 1) * generator.uniform(1, 5) + generator.uniform(0, 6)) > 0
        spill = _decibels(generator, -30, -10)
        pair = np.array([mono * np.where(is_left, 1, spill), mono * np.where(is_left, spill, 1)], np.complex64)
        return pair + other * (generator.random() < 0.6), STEREO
    if choice < 0.86:  # one programme in the middle and another at one side
        return np.array([mono + other, mono]), STEREO
    if generator.random() < 0.4:  # by turns, as in an interview
        is_first = (np.sin(np.arange(len(mono)) * _log_uniform(generator, 0.01, 0.1)) > 0)[:, None]
        is_first[: len(mono) // 4], is_first[-len(mono) // 4 :] = True, False
        mono, other = mono * is_first, other * ~is_first
    leak = _decibels(generator, -70, -22) * generator.choice([-1, 1]).item()
    return np.array([mono + leak * other, other + leak * mono]), SEPARATE


def _transferred(generator: Generator, pair: Spectra, noise: Spectra, rate: int, is_mono: bool) -> Spectra:
    hertz, pair = _hertz(pair, rate), pair.copy()
    if is_mono and generator.random() < 0.4:  # the narrow band of an early recording
        low, high = _log_uniform(generator, 80, 350), _log_uniform(generator, 1800, 7000)
        pair *= _equaliser(generator, hertz, 5) / (1 + (low / (hertz + 1)) ** 4) / (1 + (hertz / high) ** 4)
    if generator.random() < 0.5:  # azimuth error, which may wander
        wander = generator.uniform(0, 0.3) * np.sin(np.arange(pair.shape[1]) * _log_uniform(generator, 0.01, 0.5))
        delay = _log_uniform(generator, 5e-6, 6e-4) * (1 + wander[:, None] * (generator.random() < 0.4))
        pair[1] *= np.exp(2j * np.pi * (hertz * delay).astype(np.float32))
    if generator.random() < 0.4:
        pair[1] *= _equaliser(generator, hertz, 1.5) / np.hypot(1, hertz / _log_uniform(generator, 1500, 30000))
    pair[generator.integers(2)] *= _decibels(generator, *((-2, 0) if generator.random() < 0.7 else (-18, 0)))
    if generator.random() < 0.2:  # dropouts in one channel
        for start in generator.integers(pair.shape[1], size=1 + generator.poisson(pair.shape[1] / 100)):
            pair[1, start : start + generator.integers(1, 7)] *= _decibels(generator, -40, -3)
    if generator.random() < 0.15:  # a lead-in
        pair[:, : generator.integers(pair.shape[1] // 2)] = 0
    heaviest_db = 4 if is_mono else -8
    return np.asarray(
        pair + noise * _level(pair) * _decibels(generator, *((-70, -30), (-30, heaviest_db))[generator.random() < 0.6])
    )


def _as_excerpts(pair: Spectra) -> Spectra:
    return pair.reshape(2, -1, min(EXCERPT_FRAMES, pair.shape[1]), pair.shape[2]).astype(np.complex64)


def _lengths(generator: Generator, available: int) -> int:
    if generator.random() < 0.1:
        return int(generator.integers(6, EXCERPT_FRAMES))
    return min(
        available, EXCERPT_FRAMES * max(1, min(available // EXCERPT_FRAMES, int(_log_uniform(generator, 1.5, 13))))
    )


def examples(work: Path, split: Split, scale: float, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, classes, and lengths in seconds."""
    generator, rows = np.random.default_rng([*split.encode(), seed]), []
    others: dict[int, Spectra] = {}
    for rate, plain, wide, category in _clips(work, split, generator, scale):
        for _ in range(EXAMPLES_A_CLIP if rate in others else 0):
            frames = _lengths(generator, plain.shape[1])
            own, other = (_stretch(generator, each, frames) for each in (plain, others[rate]))
            pair, label = _programme(generator, own, other, rate)
            noise, choice = _medium(generator, _noises(work, split, rate), frames, rate), generator.random()
            may_invert = label != SEPARATE and category != "ambience"
            if choice < 0.2:  # never inverted, since nothing would show which way round is right
                pair = _stretch(generator, wide, frames)
                label = STEREO if _is_stereo(pair) else SAME
            elif choice < 0.23 and label == SAME:  # a compilation, of which only a part is inverted
                pair, label = pair.copy(), STEREO
                pair[1, : round(frames * generator.uniform(0.2, 0.75))] *= -1
            elif may_invert and generator.random() < (0.35 if label == SAME else 0.25):
                pair, label = pair * INVERSION, INVERTED_MONO if label == SAME else INVERTED_STEREO
            if generator.random() < 0.03 or not pair.any():
                pair, label = noise, STEREO  # a blank groove has no polarity, however vertical its noise
            else:
                pair = _transferred(generator, pair, noise, rate, CLASSES[label][1])
            features = pair_features(_as_excerpts(pair[generator.permutation(2)]), bin_spacing_hz(rate))
            rows.append((features, label, frames / bin_spacing_hz(rate)))
        others[rate] = plain
    features, labels, seconds = map(np.array, zip(*rows))
    return features, labels, seconds


def _cached_examples(work: Path, split: Split, scale: float, folder: Path) -> list[np.ndarray]:
    """They are made and kept in batches, so that a run that was stopped goes on, and a larger one reuses a smaller."""
    share, batches = min(scale, BATCH_SCALE), []
    for seed in range(max(1, round(scale / BATCH_SCALE))):
        path = folder / f"channels-{split}-{share:g}-{seed}.npz"
        if not path.exists():
            np.savez(path, *examples(work, split, share, seed))
        with np.load(path) as stored:
            batches.append(list(stored.values()))
    return [np.concatenate(field) for field in zip(*batches)]


def _fitted(features: np.ndarray, labels: np.ndarray, steps: int) -> torch.nn.Sequential:
    torch.manual_seed(0)
    x, y = torch.from_numpy(features), torch.from_numpy(labels)
    model = torch.nn.Sequential(
        torch.nn.Linear(x.shape[1], WIDTH), torch.nn.ReLU(), torch.nn.Linear(WIDTH, WIDTH // 2), torch.nn.ReLU(),
        torch.nn.Linear(WIDTH // 2, len(CLASSES)),
    )  # fmt: skip
    adam = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, PEAK_RATE, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(x), (256,))
        adam.zero_grad()
        torch.nn.functional.cross_entropy(model(x[batch] + 0.02 * torch.randn(256, x.shape[1])), y[batch]).backward()
        adam.step()
        schedule.step()
    return model


def _report(logits: np.ndarray, labels: np.ndarray, seconds: np.ndarray) -> None:
    probabilities = torch.from_numpy(logits).softmax(1).numpy()
    verdicts = [most_likely(0, row) for row in probabilities]
    found = np.array([CLASSES.index((each.relation, each.is_mono)) for each in verdicts])
    names = ["same", "stereo", "separate", "inverted mono", "inverted stereo"]
    for title, chosen in ("under 10 s", seconds < 10), ("10 s and more", seconds >= 10):
        print(f"{title:16}" + "".join(f"{name:>16}" for name in names))
        for label, name in enumerate(names):
            counts = Counter(found[chosen & (labels == label)].tolist())
            print(f"{name:16}" + "".join(f"{counts[each]:16}" for each in range(len(names))))
    inverted, is_inverted = probabilities[:, INVERTED_MONO:].sum(axis=1), labels >= INVERTED_MONO
    for least in 0.5, 0.8, 0.9, 0.95, 0.98, 0.99:
        false, caught = (np.mean(inverted[chosen] >= least) for chosen in (~is_inverted, is_inverted))
        print(f"inverted from {least}: {false:.2%} of the others, and {caught:.1%} of the inverted")
    stated = np.array([each.probability for each in verdicts])
    is_right = np.minimum(found, INVERTED_MONO) == np.minimum(labels, INVERTED_MONO)
    for low, high in (0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 0.99), (0.99, 1.1):
        if (chosen := (stated >= low) & (stated < high)).any():
            print(f"stated {stated[chosen].mean():.3f}, right {is_right[chosen].mean():.3f}, of {chosen.sum()}")


def dead_examples(work: Path, split: Split, scale: float) -> Iterator[tuple[str, Spectra, float]]:
    """What the second channel holds, the spectra, and their spacing. Kinds that start with "dead" have no sound."""
    generator = np.random.default_rng(len(split) + 1)
    others: dict[int, Spectra] = {}
    for rate, plain, _, category in _clips(work, split, generator, scale):
        bank, frames = _noises(work, split, rate), EXCERPT_FRAMES * max(1, plain.shape[1] // EXCERPT_FRAMES)
        for kind in (
            ("dead", "dead with crackle", "programme", "one second")
            if rate in others and category != "ambience"
            else ()
        ):
            live, own = _stretch(generator, others[rate][0], frames), _stretch(generator, plain[0], frames)
            noise = _noise(generator, bank, "hiss", frames, rate)
            if generator.random() < 0.5:
                noise += _noise(generator, bank, "hum", frames, rate) * _decibels(generator, -10, 25)
            if kind == "dead with crackle":
                noise += _noise(generator, bank, generator.choice(["crackle", "recorded"]), frames, rate) * _decibels(
                    generator, -10, 10
                )
            if kind == "one second":
                start = int(np.convolve(power_of(own).sum(axis=1), np.ones(20), "valid").argmax())
                own[:start], own[start + 20 :] = 0, 0
                own *= float(np.sqrt(20 / frames)) / _level(own)
            own *= 0 if kind.startswith("dead") else _decibels(generator, 0 if kind == "programme" else 10, 30)
            leak = _equaliser(generator, _hertz(live, rate), 3) * _decibels(generator, -70, -26)
            weak = leak * live + (own + noise[1]) * _decibels(generator, -70, 0 if kind.startswith("dead") else -10)
            yield (
                kind,
                _as_excerpts(np.array([live + noise[0] * _decibels(generator, -70, -25), weak])),
                bin_spacing_hz(rate),
            )
        if category != "ambience":
            others[rate] = plain


def _print_limits(work: Path, scale: float) -> None:
    kinds, rows = [], []
    for kind, pair, bin_hz in dead_examples(work, "learn", scale):
        suspect = dead_channel.SilentChannel(1, dead_channel.crosstalk(*pair))
        kinds.append(kind)
        rows.append(np.max([suspect.activity(each, bin_hz) for each in pair.swapaxes(0, 1)], axis=0))
    names, values = np.array(kinds), np.array(rows)
    is_dead, limits = (
        np.char.startswith(names, "dead"),
        NOISE_MARGIN * values[names == "dead"].max(axis=0, initial=1e-3),
    )
    print("NOISE_LIMITS", *limits.round(3))
    scores = (values / limits).max(axis=1)

    def loss(curve: np.ndarray) -> float:
        return float(np.logaddexp(0, np.where(is_dead, 1, -1) * curve[1] * (scores.clip(max=2) - curve[0])).mean())

    print("EVEN_SCORE, SCORE_SLOPE", optimize.minimize(loss, [1.0, 5.0]).x.round(2))


def _report_dead(work: Path, split: Split, scale: float) -> None:
    counts: Counter[tuple[str, bool]] = Counter()
    for kind, pair, bin_hz in dead_examples(work, split, scale):
        counts[kind, dead_channel.suspect(pair, bin_hz) is not None] += 1
    for kind in sorted({kind for kind, _ in counts}):
        print(f"{kind}: {counts[kind, True]} of {counts[kind, True] + counts[kind, False]} called dead")


@click.command()
@click.argument("work", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("task", type=click.Choice(["fit", "limits", "test"]))
@click.option("--scale", default=1.0, help="Multiplies the numbers of examples and steps.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="For the weights and the examples.")
def main(work: Path, task: str, scale: float, out: Path | None) -> None:
    out = out or work / "weights"
    out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        if task == "fit":
            checks = _cached_examples(work, "check", scale / 5, out)
            features, labels, _ = _cached_examples(work, "learn", scale, out)
            model = _fitted(features, labels, max(10, round(STEPS * min(2 * scale, 1))))
            np.savez_compressed(
                out / "channels", *(each.detach().numpy().T.astype(np.float16) for each in model.parameters())
            )
            _report(model(torch.from_numpy(checks[0])).detach().numpy(), *checks[1:])
        elif task == "limits":
            _print_limits(work, scale / 4)
            _report_dead(work, "check", scale / 8)
        else:
            features, labels, seconds = _cached_examples(work, "test", scale / 5, out)
            _report(perceptron("channels", features), labels, seconds)
            _report_dead(work, "test", scale / 4)


if __name__ == "__main__":
    main()
