"""Between the input's frames, which lists count, and the output's, which are drawn and played."""

from restore_cli.pipeline.transformed import input_frame
from restore_cli.streaming.source import Source

MOST_STEPS = 8


class Timeline:
    def __init__(self, original: Source, transformed: Source) -> None:
        self._transformed, self._frames = transformed, original.frames
        self.stretch = transformed.frames / original.frames  # output frames for each of the input's, on average

    def to_input(self, frame: int) -> int:
        if frame >= self._transformed.frames:
            return self._frames
        return min(max(0, round(input_frame(self._transformed, frame))), self._frames - 1)

    def to_output(self, frame: int) -> int:
        """Time is stretched almost evenly, so a few corrections do what a search would take thirty steps for."""
        guess = frame * self.stretch
        for _ in range(MOST_STEPS):
            guess += (error := (frame - input_frame(self._transformed, guess)) * self.stretch)
            if abs(error) < 0.1:
                break
        return min(max(0, round(guess)), self._transformed.frames)

    def in_input(self, frames: range) -> range:
        return range(self.to_input(frames.start), self.to_input(frames.stop))
