"""The stretch that `--noise-from` names, from which hum and hiss are both learned."""

from restore_cli.basics.errors import UsageError
from restore_cli.basics.options import parse_stretch
from restore_cli.basics.times import clock
from restore_cli.settings.options import Settings
from restore_cli.streaming.source import Source, block_frames, read_sound

SHORTEST_SECONDS, LONGEST_SECONDS = 0.1, 60  # of a longer one, only the start is used


def noise_print_frames(source: Source, settings: Settings) -> range | None:
    if settings.noise_from is None:
        return None
    start, stop = (time.nearest_frame(source.rate, "seconds") for time in parse_stretch(settings.noise_from))
    name = f"noise-from: {settings.noise_from}"
    if stop > source.frames + source.rate // 1000:  # editors round the end of a file to the millisecond
        raise UsageError(f"{name} goes past the end of the audio, at {clock(source.frames, source.rate)}")
    if stop - start < int(SHORTEST_SECONDS * source.rate):
        raise UsageError(f"{name} is too short; give START-END at least {SHORTEST_SECONDS} s apart")
    stop, step = min(stop, source.frames, start + LONGEST_SECONDS * source.rate), block_frames(source)
    if not any(read_sound(source, at, min(at + step, stop)).any() for at in range(start, stop, step)):
        raise UsageError(f"{name} is digital silence; choose a stretch with the noise in it")
    return range(start, stop)
