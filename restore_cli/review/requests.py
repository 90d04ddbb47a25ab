"""Parameters that the page's requests share: a channel and a stretch of audio, counted in frames of the output."""

from msgspec import Struct

from restore_cli.basics.errors import UsageError
from restore_cli.records.record import Count
from restore_cli.review.draft import Draft
from restore_cli.review.open_output import OpenOutput
from restore_cli.review.session import ReviewSession

LONGEST_PREVIEW_SECONDS = 20


class EmptyRequest(Struct):
    pass


class ChannelRequest(Struct, kw_only=True):
    channel: Count | None = None  # from 0; None means all that were restored

    def channels(self, opened: OpenOutput) -> list[int]:
        return opened.repaired.chosen_channels if self.channel is None else [self.channel]

    def open(self, session: ReviewSession) -> OpenOutput:
        """Open the session's output, and refuse a channel that it does not have."""
        opened = session.opened()
        if self.channel is not None and self.channel >= opened.repaired.after.channels:
            raise UsageError(f"there is no channel {self.channel + 1}")
        return opened


class StretchRequest(ChannelRequest, kw_only=True):
    start: Count
    stop: Count

    @property
    def frames(self) -> range:
        return range(self.start, self.stop)

    def open(self, session: ReviewSession) -> OpenOutput:
        opened = super().open(session)
        if not self.start < self.stop <= opened.repaired.after.frames:
            raise UsageError(f"frames {self.start} to {self.stop} are not a stretch of the audio")
        return opened

    def draft_shown(self, session: ReviewSession) -> Draft:
        """The draft to draw. It is empty for a stretch too long to preview, which is drawn as it was saved."""
        is_short = len(self.frames) <= LONGEST_PREVIEW_SECONDS * session.opened().repaired.after.rate
        return session.draft.audible if is_short else Draft()
