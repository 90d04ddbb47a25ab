from restore_cli.pipeline.transformed import Transformed
from restore_cli.streaming.source import read_sound


class Halved(Transformed):
    def __init__(self, base, first):
        super().__init__(base, "halved")
        self.rate, self.frames, self._first = base.rate // 2, (base.frames - first) // 2, first

    def read(self, start, stop):
        return read_sound(self.base, self.base_frame(start), self.base_frame(stop))[:, ::2]

    def base_frame(self, frame):
        return self._first + 2 * frame


def transform(source, settings):
    return Halved(source, settings.halve_from)
