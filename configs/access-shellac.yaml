# A 78 or a cylinder, ready to publish. Add --eq and --speed for the disc in hand.
remove: all
sensitivity: 0.6
mono: best
loudness: -18
format: mp3
