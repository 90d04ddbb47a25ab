"""Estimating a gap of any length: what repeats and intact channels predict, plus an engine's fill of the rest."""

from dataclasses import dataclass

import numpy as np

from restore_cli.basics.times import frames_in
from restore_cli.dsp.arrays import Floats, Singles
from restore_cli.engines.ar.model import NO_DRAW, fit
from restore_cli.engines.channels import predicted_from_others
from restore_cli.engines.interface import Engine, Fill, Window
from restore_cli.engines.repeats.prediction import predicted_from_repeats
from restore_cli.engines.surroundings import Extent, Surroundings
from restore_cli.engines.windows.changes import find_changes
from restore_cli.engines.windows.plan import SAMPLES_PER_TAP, Layout, place_windows
from restore_cli.engines.windows.stitch import overlap_add

# The first estimate's share of the result where repeats predict nothing. The errors of two estimates partly cancel.
FIRST_SHARE = 0.3
# Passages that match by chance predict only the edges of a gap, and beyond them add wrong notes or words. So their
# prediction fades out over these depths. True repeats last. The two are told apart by the share of the surroundings'
# energy that is left unexplained.
CHANCE_MATCH_MS = (50, 200)
TRUE_REPEAT_ERRORS = (0.35, 0.65)
# Repeats are dropped if they raise an AR model's prediction error by this ratio. What lies 60 dB down does not count.
WORSE_RATIO, CHECK_ORDER_MS, CHECK_FLOOR = 2.5, 6, 1e-6


@dataclass(frozen=True)
class GapFiller:
    """An engine with its settings, for the gap in some `Surroundings`."""

    engine: Engine
    layout: Layout
    iterations: int | None = None
    burn_in: int | None = None
    seed: tuple[int, ...] = (0,)

    def first(self, audio: Surroundings, channel: int) -> Fill | None:
        """An estimate without repeats, or None if no plausible one can be made."""
        gap, predicted = audio.extent.gap, _from_other_channels(audio, channel)
        fill, _ = self._run_engine(audio.samples[channel] - predicted, audio.samples[channel], gap, passes=1)
        return fill and fill._replace(estimate=fill.estimate + predicted[gap])

    def second(self, audio: Surroundings, channel: int, repeats: Singles, is_provisional: bool) -> tuple[Fill, Floats]:
        """Improve on the first estimate, which `audio` holds. Each row of `repeats` is a passage lined up with it.

        With no repeats, the engine runs again only if the first estimate `is_provisional`, from a smaller window.
        Also returns the filled channel without what repeats and other channels predict.
        """
        x, absent, gap = audio.samples[channel], audio.absent[channel], audio.extent.gap
        predicted, misfit = _from_other_channels(audio, channel), 1.0
        if len(repeats):
            guides = np.vstack([repeats, predicted.astype(np.float32)]) if predicted.any() else repeats
            from_repeats, misfit = predicted_from_repeats(x, absent, guides, audio.extent)
            predicted += _trust(x, from_repeats, audio.extent) * (from_repeats - predicted)
        rest = x - predicted
        # A neighbouring gap holds an estimate made without repeats. Where they fit well, `rest` is mostly its error.
        rest[absent] *= misfit
        if not (len(repeats) or is_provisional):
            return Fill(x[gap]), rest
        second, window = self._run_engine(rest, x, gap, 1 if len(repeats) else None)
        if second is None:
            return Fill(x[gap]), rest
        rest[gap] = second.estimate
        if len(repeats) and _is_less_predictable(rest[window], x[window], audio.extent.rate):
            return self.second(audio, channel, repeats[:0], is_provisional)
        estimate = predicted[gap] + second.estimate
        return Fill(estimate + FIRST_SHARE * misfit * (x[gap] - estimate), second.spread), rest

    def _run_engine(self, x: Floats, music: Floats, gap: slice, passes: int | None) -> tuple[Fill | None, slice]:
        """The fill of `x`, and its window: the largest that the planner gives such a gap in `music`."""
        missing, nothing = np.zeros((2, len(x)), bool)
        missing[gap], rate = True, self.layout.rate
        places = list(
            place_windows(missing, missing, find_changes(music, missing, rate), nothing, 0, self.layout, nothing)
        )
        if not places:
            return None, gap
        start, stop = places[-1].start, places[-1].stop
        window = Window(
            x[None, start:stop],
            missing[None, start:stop],
            np.zeros((1, stop - start, 1)),
            0,
            slice(gap.start - start, gap.stop - start),
            rate,
            places[-1].order,
            passes or places[-1].passes,
            self.iterations,
            self.burn_in,
            self.seed,
            range(places[-1].steady[0] - start, places[-1].steady[1] - start),
        )
        stitched = overlap_add(np.flatnonzero(missing), places[-1:], lambda _: window, self.engine, self.engine)
        return Fill(stitched.estimate, stitched.spread) if stitched.filled.all() else None, slice(start, stop)


def _is_less_predictable(rest: Floats, x: Floats, rate: int) -> bool:
    """Whether taking the repeats out has made the engine's job harder, as when their notes change and these do not."""
    order, floor = min(frames_in(CHECK_ORDER_MS, rate), len(x) // SAMPLES_PER_TAP), CHECK_FLOOR * float(np.mean(x**2))
    return order > 0 and fit(rest, order, NO_DRAW, floor).energy > WORSE_RATIO * fit(x, order, NO_DRAW, floor).energy


def _trust(x: Floats, predicted: Floats, extent: Extent) -> Floats:
    """A gain for each frame of the repeats' prediction. It is 1, but for the middle of a long gap with poor repeats."""
    weights, trust = extent.nearness(np.arange(extent.frames)), np.ones(extent.frames)
    lasting = np.interp(weights @ (x - predicted) ** 2 / (weights @ x**2 + 1e-30), TRUE_REPEAT_ERRORS, (1, 0))
    trust[extent.gap] = np.interp(1000 * extent.depths() / extent.rate, CHANCE_MATCH_MS, (1, float(lasting)))
    return trust


def _from_other_channels(audio: Surroundings, channel: int) -> Floats:
    predicted = predicted_from_others(audio.samples, audio.absent, channel, audio.extent.gap, audio.extent.rate)
    return np.zeros(audio.extent.frames) if predicted is None else predicted
