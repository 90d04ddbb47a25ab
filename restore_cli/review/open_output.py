"""An output that is open for review: its audio, repairs, previews and waveform, as they were on disk when opened."""

import weakref
from contextlib import ExitStack, suppress
from pathlib import Path

from restore_cli.basics.errors import RestoreError
from restore_cli.damage.spans import touching
from restore_cli.records.record import Fingerprint
from restore_cli.report.repaired_file import open_repaired_file
from restore_cli.review.events import RepairEvents, read_table
from restore_cli.review.preview import Previews
from restore_cli.review.repair_config import RepairConfig
from restore_cli.review.timeline import Timeline
from restore_cli.review.waveform_summary import WaveformSummary


class OpenOutput:
    def __init__(self, record_path: Path, moved_input: Path | None, threads: int) -> None:
        files = ExitStack()
        weakref.finalize(self, files.close)  # close only when no request still holds this object
        self._stamps = {record_path: file_stamp(record_path)}
        self.repaired = repaired = files.enter_context(
            open_repaired_file(record_path, moved_input, Fingerprint.is_still)
        )
        if not repaired.after.frames:
            raise RestoreError(f"{repaired.output_path} holds no audio to review")
        self.config = RepairConfig(repaired)
        tracks = (known.location(record_path) for known in repaired.record.parts)
        watched = repaired.input_path, repaired.output_path, *tracks, self.config.output_list.path
        self._stamps |= {path: file_stamp(path) for path in watched}
        self.timeline = Timeline(repaired.kept, repaired.before)
        self._table = touching(read_table(repaired.table_path), repaired.kept)
        self._events: dict[int | None, RepairEvents] = {}
        self.previews = Previews(repaired, self.config, self._table, self.timeline, threads)
        self.waveform = WaveformSummary(repaired.pair)

    def is_stale(self) -> bool:
        """Whether the record, input, output or list has changed on disk since this was opened."""
        return any(file_stamp(path) != stamp for path, stamp in self._stamps.items())

    def events(self, channel: int | None) -> RepairEvents:
        if channel not in self._events:
            self._events[channel] = RepairEvents(self._table, channel)
        return self._events[channel]


def file_stamp(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
