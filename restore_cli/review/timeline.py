"""Converting between frames of the input, which gap lists count, and of the output, which are drawn and played."""

from restore_cli.pipeline.transformed import input_frame
from restore_cli.streaming.source import Source

MOST_STEPS = 8  # of the iteration in `to_output`


class Timeline:
    def __init__(self, kept: range, transformed: Source) -> None:
        """`kept` holds the frames of the input that are in the output."""
        self._transformed, self._frames = transformed, kept.stop
        self.frame_ratio = transformed.frames / len(kept)  # output frames for each of the input's, on average

    def to_input(self, frame: int) -> int:
        if frame >= self._transformed.frames:
            return self._frames
        return min(max(0, round(input_frame(self._transformed, frame))), self._frames - 1)

    def to_output(self, frame: int) -> int:
        """Invert `to_input` by fixed-point iteration, which is quick because time is stretched almost evenly."""
        guess = frame * self.frame_ratio
        for _ in range(MOST_STEPS):
            guess += (error := (frame - input_frame(self._transformed, guess)) * self.frame_ratio)
            if abs(error) < 0.1:
                break
        return min(max(0, round(guess)), self._transformed.frames)

    def in_input(self, frames: range) -> range:
        return range(self.to_input(frames.start), self.to_input(frames.stop))
