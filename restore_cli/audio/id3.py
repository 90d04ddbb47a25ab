"""Just enough ID3v2 to find a tag's end and to take ReplayGain out of it."""

_HEADER_BYTES = 10


def tag_size(head: bytes) -> int:
    """The length of the tag that starts with these ten bytes, or zero."""
    if head[:3] != b"ID3" or len(head) < _HEADER_BYTES:
        return 0
    has_footer = head[5] & 0x10
    return _seven_bit(head[6:10]) + _HEADER_BYTES * (2 if has_footer else 1)


def without_replay_gain(tag: bytes) -> bytes:
    """The same tag at the same size, with padding where its loudness frames were."""
    end = min(tag_size(tag[:_HEADER_BYTES]), len(tag))
    if not end or tag[3] not in (3, 4) or tag[5] & 0xD0:  # unsynchronised, extended or with a footer
        return tag
    kept, position = [tag[:_HEADER_BYTES]], _HEADER_BYTES
    while position + _HEADER_BYTES <= end and tag[position]:
        size = tag[position + 4 : position + 8]
        stop = position + _HEADER_BYTES + (_seven_bit(size) if tag[3] == 4 else int.from_bytes(size))
        frame, position = tag[position : min(stop, end)], min(stop, end)
        is_gain_text = frame[:4] == b"TXXX" and b"replaygain_" in frame[10:40].replace(b"\0", b"").lower()
        if not is_gain_text and frame[:4] not in (b"RVA2", b"RVAD", b"RGAD"):
            kept.append(frame)
    return b"".join([*kept, tag[position:end]]).ljust(end, b"\0") + tag[end:]


def _seven_bit(size: bytes) -> int:
    return sum((byte & 127) << 7 * place for place, byte in enumerate(reversed(size)))
