"""From the settings to an engine and the layout of its windows."""

from functools import partial

from restore_cli.basics.errors import UsageError
from restore_cli.basics.times import parse_time
from restore_cli.engines.interface import Engine, load_engine
from restore_cli.engines.windows.plan import Layout
from restore_cli.settings.options import Settings

WINDOW_FRAMES = range(8, 2**21)


def lone_gap_engine(settings: Settings) -> Engine:
    """The chosen engine, within the ensemble if `--effort best` asks for that."""
    engine = load_engine(settings.method)
    if settings.effort == "best" and not (settings.order or settings.window):
        from restore_cli.engines.ensemble import best_fill

        return partial(best_fill, engine)
    return engine


def layout_for(settings: Settings, rate: int) -> Layout:
    length = None
    if settings.window:
        time = parse_time(settings.window)
        length = time.nearest_frame(rate, "samples" if time.denominator == 1 else "seconds")
        if length not in WINDOW_FRAMES:
            raise UsageError(
                f"window: {settings.window} is {length} samples; give 8 to {WINDOW_FRAMES[-1]}, or a time like 200ms"
            )
        if settings.order and 3 * settings.order > length:
            raise UsageError(
                f"a window of {length} samples is too short for order {settings.order}; make it three times the order"
            )
    return Layout(rate, settings.effort, settings.order, length)
