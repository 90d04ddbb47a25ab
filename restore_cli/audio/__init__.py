"""Reading and writing audio files. `recording.open_recording` reads any of them, and `output.write_audio` writes.

A frame is one sample of every channel, except where a comment says an MPEG, FLAC, Opus or ID3 frame. A spool is a
temporary file of decoded samples. Loose tags are ID3, APE or Lyrics3 tags that lie outside a file's container.
"""
