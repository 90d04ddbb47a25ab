"""What a person can do about each fault of a file."""

_BETTER_COPY = "look for the original transfer, since no repair brings back what was lost"
_COPY_AGAIN = "copy it again from where it came"

ADVICE = {
    "no-programme": "check that it is the right file; to remove its noise anyway, name the kind in --remove",
    "silent": "check the source and its cables, and transfer it again",
    "silent-channel": "if the source has sound there, transfer it again; if not, --mono best keeps the live channel",
    "inverted-channel": "--remove wiring turns it over; for a vertical cut, use --mono vertical instead",
    "dual-mono": "it is harmless; --mono left makes a copy of half the size",
    "offset": "it is not heard, but clicks at an edit; have the converter checked before more transfers",
    "padded": "it is harmless, but has less depth than it claims; check the converter's setting",
    "upsampled": _BETTER_COPY,
    "lossy": _BETTER_COPY,
    "band-limited": f"unless it was filtered on purpose, {_BETTER_COPY}",
    "truncated": f"wait if it is still being copied; otherwise {_COPY_AGAIN}",
    "checksum": _COPY_AGAIN,
    "corrupt": f"{_COPY_AGAIN}; if it can be read, restore fix fills the short corrupt stretches",
}
