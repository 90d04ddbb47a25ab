"""How a page names a channel and a stretch. Its frames are the output's."""

from msgspec import Struct

from restore_cli.basics.errors import UsageError
from restore_cli.records.record import Count
from restore_cli.review.desk import Desk
from restore_cli.review.draft import Draft
from restore_cli.review.opened import Opened

LONGEST_PREVIEW_SECONDS = 20


class Nothing(Struct):
    pass


class OfChannel(Struct, kw_only=True):
    channel: Count | None = None  # from 0; None means all that were restored

    def channels(self, opened: Opened) -> list[int]:
        return opened.subject.chosen_channels if self.channel is None else [self.channel]

    def open(self, desk: Desk) -> Opened:
        opened = desk.opened()
        if self.channel is not None and self.channel >= opened.subject.after.channels:
            raise UsageError(f"there is no channel {self.channel + 1}")
        return opened


class Stretch(OfChannel, kw_only=True):
    start: Count
    stop: Count

    @property
    def frames(self) -> range:
        return range(self.start, self.stop)

    def open(self, desk: Desk) -> Opened:
        opened = super().open(desk)
        if not self.start < self.stop <= opened.subject.after.frames:
            raise UsageError(f"frames {self.start} to {self.stop} are not a stretch of the audio")
        return opened

    def draft_shown(self, desk: Desk) -> Draft:
        """A long stretch is shown as it is saved."""
        is_short = len(self.frames) <= LONGEST_PREVIEW_SECONDS * desk.opened().subject.after.rate
        return desk.draft if is_short else Draft()
