"""The pictures of the report and the review, as data URLs."""

import base64
import re
from collections.abc import Iterable
from io import BytesIO, StringIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.transformed import Curve
from restore_cli.records.repairs import Row
from restore_cli.records.wording import NOUNS
from restore_cli.report.picks import CONTINUOUS, TIMELINE_BINS, RepairOverview
from restore_cli.report.spectrograms import Spectrograms
from restore_cli.report.waveforms import column_starts, extremes
from restore_cli.stages import KINDS

INK, MUTED, RULE, PANEL, SHADE = "#23201c", "#6b645a", "#d9d3c7", "#ffffff", "#f3efe6"
BEFORE, AFTER = "#c8553d", "#1f5673"
_DARK = {INK: "#ece7dd", MUTED: "#aaa294", RULE: "#4a453d", PANEL: "#23201c", SHADE: "#35312a", AFTER: "#82bfdf"}
COLOURS = "magma"
CURVE_COLUMNS = 600
CURVE_DETAIL_POINTS = 2400  # in the close-up of a curve
_TIME_STEPS = (0.001, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 36000)
_JPEG = {"quality": 85, "subsampling": 0}
_STYLE = {
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "svg.fonttype": "none",
    "svg.hashsalt": "restore",
}


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _as_svg_url(figure: Figure, images: Iterable[str] = ()) -> str:
    """The figure as an SVG that follows the reader's light or dark theme.

    `images` are JPEG data URLs. They replace the figure's first embedded images, which as PNG would be far larger.
    """
    figure.savefig(out := StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    urls = iter(images)
    svg = re.sub(r'data:image/png[^"]*', lambda match: next(urls, match[0]), out.getvalue())
    rules = (
        f'[style*="{paint}: {colour}"] {{ {paint}: {_dark_theme_colour(colour)} !important }}'
        for paint, colour in sorted(set(re.findall(r"(fill|stroke): (#\w{6})", svg)))
    )
    style = f"image {{ image-rendering: auto !important }} @media (prefers-color-scheme: dark) {{ {' '.join(rules)} }}"
    return data_url("image/svg+xml", svg.replace("</style>", f"{style}</style>", 1).encode())


def _dark_theme_colour(colour: str) -> str:
    return _DARK.get(colour, f"color-mix(in srgb, {colour} 70%, white)")


def overview(
    pictures: Spectrograms, found: RepairOverview, seconds: float, rate: int, width_inches: float, kept: range
) -> str:
    """Spectrograms of before, after and removed on one colour scale, above a histogram of the repairs.

    The time axis is the input's, of which the spectrograms show the frames in `kept`.
    """
    is_narrow = width_inches < 6
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((width_inches, 7.2 if is_narrow else 8), layout="constrained")
        *panels, timeline = figure.subplots(4, sharex=True, height_ratios=(3, 3, 3, 1.3))
        bottom, top = pictures.scale_db
        low, high = np.log10(pictures.edges_hz[[0, -1]])
        ticks = [hertz for hertz in (50, 200, 1000, 5000, 20_000, 80_000) if hertz <= pictures.edges_hz[-1]]
        for axes, levels, title in zip(panels, pictures.levels_db, ("Before", "After", "Removed")):
            blank, extent = np.zeros_like(levels), (kept.start / rate, max(1, kept.stop) / rate, low, high)
            image = axes.imshow(
                blank, COLOURS, aspect="auto", interpolation="none", extent=extent, vmin=bottom, vmax=top
            )
            axes.set_yticks(np.log10(ticks), [f"{hertz // 1000} k" if hertz >= 1000 else str(hertz) for hertz in ticks])
            axes.set(title=title, ylabel="Hz")
        scale = figure.colorbar(
            image, ax=panels, location="top" if is_narrow else "right", aspect=45, pad=0.012, label="dBFS"
        )
        scale.outline.set_visible(False)
        _timeline(timeline, found, seconds, rate, is_narrow)
        return _as_svg_url(figure, spectrogram_images(pictures))


def spectrogram_images(pictures: Spectrograms) -> list[str]:
    """The three spectrograms without axes, a pixel for each value."""
    urls, scale = [], pictures.scale_db
    for levels in pictures.levels_db:
        imsave(out := BytesIO(), levels, *scale, COLOURS, "jpeg", "lower", pil_kwargs=_JPEG)
        urls.append(data_url("image/jpeg", out.getvalue()))
    return urls


def _timeline(axes: Axes, found: RepairOverview, seconds: float, rate: int, is_narrow: bool) -> None:
    edges, stacked = np.linspace(0, seconds, TIMELINE_BINS + 1), np.zeros(TIMELINE_BINS)
    for kind, counts in found.timeline.items():
        axes.stairs(
            stacked + counts,
            edges,
            baseline=stacked,
            fill=True,
            color=KINDS[kind].colour,
            label=NOUNS[kind] + "s",
            lw=0,
        )
        stacked = stacked + counts
    height, labelled = max(1.0, stacked.max()), -np.inf
    places = sorted(
        (pick.row.start / rate, number) for number, pick in enumerate(found.picks, 1) if pick.row.kind not in CONTINUOUS
    )
    for time, number in places:
        axes.plot(time, 1.15 * height, "v", color=INK, markersize=3.5, clip_on=False)
        if time - labelled > seconds / (18 if is_narrow else 60):
            axes.text(time, 1.27 * height, str(number), ha="center", size=7.5)
            labelled = time
    _mark_times(axes, seconds, is_narrow)
    axes.yaxis.set_major_locator(MaxNLocator(2, integer=True))
    axes.set(title="Repairs", xlim=(0, seconds), ylim=(0, 1.6 * height), ylabel="count")
    if found.timeline:
        axes.legend(
            loc="lower right",
            bbox_to_anchor=(1, 0.98),
            ncols=3,
            frameon=False,
            handlelength=0.8,
            borderpad=0,
            borderaxespad=0.3,
        )


def _mark_times(axes: Axes, seconds: float, is_narrow: bool) -> None:
    step = next((step for step in _TIME_STEPS if seconds / step <= (5 if is_narrow else 12)), seconds)
    axes.xaxis.set_major_locator(MultipleLocator(step))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda time, _: f"{time:g} s" if step < 1 else f"{time // 60:.0f}:{time % 60:02.0f}")
    )


def curve(followed: Curve, seconds: float, width_inches: float) -> str:
    """A curve such as the speed through the whole recording, with a close-up of its peak if it is too dense to read."""
    count = max(2, int(seconds * followed.rate))
    edges = np.unique(np.linspace(0, count, CURVE_COLUMNS + 1).astype(int)).tolist()
    lows, highs = np.transpose([(each.min(), each.max()) for each in map(followed.points, edges, edges[1:])])
    has_detail = count > 2 * CURVE_DETAIL_POINTS
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((width_inches, 1.7 * (1 + has_detail)), layout="constrained")
        whole, *details = figure.subplots(1 + has_detail, sharey=True, squeeze=False)[:, 0]
        whole.fill_between(np.array(edges[:-1]) / followed.rate, lows, highs, color=BEFORE, lw=1)
        whole.axhline(0, color=RULE, zorder=0)
        whole.set(xlim=(0, seconds), ylabel=followed.unit)
        _mark_times(whole, seconds, width_inches < 6)
        for axes in details:
            first = int(np.clip(edges[highs.argmax()] - CURVE_DETAIL_POINTS // 2, 0, count - CURVE_DETAIL_POINTS))
            times = np.arange(first, first + CURVE_DETAIL_POINTS) / followed.rate
            axes.plot(times, followed.points(first, first + CURVE_DETAIL_POINTS), color=BEFORE, lw=1)
            axes.set(title="Close up", xlim=times[[0, -1]], ylabel=followed.unit)
            _mark_times(axes, times[-1] - times[0], True)
        return _as_svg_url(figure)


def close_up(before: Floats, after: Floats, first: int, row: Row, rate: int) -> str:
    """One channel's waveform around a repair. The arrays begin at frame `first`; time 0 is the repair's start."""
    times = (np.arange(len(before)) + first - (first if row.kind in CONTINUOUS else row.start)) * 1000 / rate
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((4.6, 2.0))
        axes = figure.add_axes((0.115, 0.14, 0.83, 0.83))
        if row.kind not in CONTINUOUS:
            axes.axvspan(0, (row.end - row.start) * 1000 / rate, color=SHADE, lw=0)
        if row.band_db:
            inside = np.arange(row.start - first, row.end - first)[:: max(1, (row.end - row.start) // 1500)]
            half = np.interp(
                np.linspace(0, 1, len(inside)), np.linspace(0, 1, len(row.band_db)), 10 ** (np.array(row.band_db) / 20)
            )
            axes.fill_between(times[inside], after[inside] - half, after[inside] + half, color=AFTER, alpha=0.22, lw=0)
        for signal, colour in ((before, BEFORE), (after, AFTER)):
            axes.plot(*_thinned(times, signal), color=colour, lw=0.9 if len(signal) < 1500 else 0.5)
        axes.margins(x=0)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda time, _: f"{time:g} ms"))
        return _as_svg_url(figure)


def _thinned(times: Floats, signal: Floats) -> tuple[Floats, Floats]:
    if len(signal) < 3000:
        return times, signal
    starts = column_starts(len(signal), 900)
    return times[starts].repeat(2), extremes(signal, starts).T.ravel()
