# A reel or a cassette, ready to publish. Add --mono best for a mono tape that was played with a stereo head.
remove: all
sensitivity: 0.25
reduction: 12
loudness: -18
format: mp3
