"""One repaired file, opened for a report: its record, and its audio before and after."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from restore_cli.audio.recording import Recording
from restore_cli.audio.reopened import open_without_holding
from restore_cli.basics.errors import RestoreError
from restore_cli.batch.up_to_date import IsSame
from restore_cli.damage.entries import Shape
from restore_cli.dsp.arrays import Floats
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.driver import run_stages
from restore_cli.pipeline.entering import whole_channels
from restore_cli.pipeline.finding import Finding, read_findings
from restore_cli.pipeline.transformed import output_frame, transformed
from restore_cli.records.record import PIPE, Audio, Fingerprint, Record, Totals, read_record
from restore_cli.records.repairs import Row
from restore_cli.report.joined import JoinedTracks
from restore_cli.report.pair import AudioPair
from restore_cli.settings.options import Settings
from restore_cli.stages import STAGES
from restore_cli.streaming.source import Source, read_sound, shape_of
from restore_cli.streaming.workers import Workers
from restore_cli.tracks.layout import with_kept


@dataclass(frozen=True)
class RepairedFile:
    record: Record
    settings: Settings
    audio: Audio  # the input's
    totals: Totals
    record_path: Path
    input_path: Path
    output_path: Path  # of a split output, the name that its record and its list are named after
    table_path: Path
    findings: dict[str, Finding]  # by stage
    original: Recording
    before: Source  # the input after the same transforms, so that it differs from the output by the repairs alone
    after: Recording | JoinedTracks

    @property
    def shape(self) -> Shape:
        return shape_of(self.original)

    @property
    def kept(self) -> range:
        """The frames of the input that are in the output."""
        return range(*self.record.kept or (self.original.frames,))

    @property
    def pair(self) -> AudioPair:
        return AudioPair(self.after.rate, self.after.channels, self.after.frames, self.read)

    @property
    def chosen_channels(self) -> list[int]:
        """The output's channels that were restored. Others, such as a timecode track, would drown them in a mix."""
        return self.settings.chosen_channels(self.after.channels) if self.after.channels > 1 else [0]

    def read(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """The audio before and after, in frames of the output. Any loudness gain is undone, to match their levels."""
        after = read_sound(self.after, start, stop)
        if self.totals.gain_db:
            after *= 10 ** (-self.totals.gain_db / 20)
        return read_sound(self.before, start, stop), after

    def in_output(self, row: Row) -> Row:
        """A repair's row with its frames and channel converted from the input's to the output's."""
        start = min(output_frame(self.before, row.start), self.after.frames - 1)
        end = max(output_frame(self.before, row.end), start + 1)
        return row._replace(start=start, end=end, channel=min(row.channel, self.after.channels - 1))


@contextmanager
def open_repaired_file(
    record_path: Path, moved_input: Path | None = None, is_same: IsSame = Fingerprint.matches
) -> Iterator[RepairedFile]:
    record = read_record(record_path)
    if record is None:
        named = record_path.with_suffix("")
        fault = f"has no record ({record_path.name})" if named.exists() else "does not exist"
        raise RestoreError(f"{named} {fault}; name an output of restore fix, with its record beside it")
    if record.state != "done" or not (record.restored_audio and record.table and record.audio and record.totals):
        raise RestoreError(
            f"{record_path}: the run did not finish ({record.error or 'cut short'}); run restore fix again"
        )
    if record.output and record.output.path == PIPE:
        raise RestoreError(f"{record_path}: the output went to a pipe; write it to a file to get a report")
    if record.input.path == PIPE and moved_input is None:
        raise RestoreError(f"{record_path}: the input came from a pipe; save the same bytes and name them with --input")

    def checked(what: str, known: Fingerprint, remedy: str, given: Path | None = None) -> Path:
        path = given or known.location(record_path)
        if not path.exists():
            raise RestoreError(f"the {what} {path} was moved or deleted; {remedy}")
        if not is_same(known, path):
            raise RestoreError(
                f"the {what} {path} is not the file that the record describes, so it was altered; {remedy}"
            )
        return path

    source = checked("input", record.input, "name the original with --input", moved_input)
    outputs = [checked("output", known, "run restore fix again") for known in record.restored_audio.values()]
    table = checked("table", record.table, "run restore fix again")
    findings = (
        read_findings(checked("file of findings", record.findings, "run restore fix again")) if record.findings else {}
    )
    with ExitStack() as stack:
        before, *after = (
            stack.enter_context(open_without_holding(path, piped, record.audio.rate))
            for path, piped in ((source, record.input.path == PIPE), *((output, False) for output in outputs))
        )
        settings = Settings.from_json(record.settings)
        yield RepairedFile(
            record,
            settings,
            record.audio,
            record.totals,
            record_path,
            source,
            record_path.with_suffix("") if record.parts else outputs[0],
            table,
            findings,
            before,
            transformed(_retimed(before, settings, record.totals, findings), with_kept(settings, record.kept)),
            JoinedTracks(after) if record.parts else after[0],
        )


def _retimed(original: Source, settings: Settings, totals: Totals, findings: dict[str, Finding]) -> Source:
    """The input with only its timing corrected, so that it lines up with the output.

    Outputs of releases 0.1 and 0.2 have no stored findings, so their wow and azimuth are estimated anew.
    """
    kinds = [kind for stage in STAGES if stage.moves_samples for kind in stage.kinds if kind.word in totals.repairs]
    if not kinds:
        return original
    known = {stage.name: Finding() for stage in STAGES if not stage.moves_samples}  # so that nothing else is repaired
    context = Context.of(original, settings, Workers(), known=findings | known)
    for kind in kinds:
        context.damage.add(whole_channels(original, range(original.channels), kind))
    return run_stages(context, ())
