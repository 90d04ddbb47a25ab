"""Digital dropouts: runs of zeros or of a held sample. They are filled as gaps are."""

from restore_cli.basics.declarations import Kind, Stage

DROPOUT = Kind("dropout", "dropout", "#d99a2b", is_absent=True, is_event=True)
# A run too long to estimate. It may be a redaction, so only a person can have it filled.
SILENCE = Kind("found-silence", "silence", is_absent=True, is_event=True)

STAGE = Stage(__name__, (SILENCE,))
