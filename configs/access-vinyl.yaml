# An LP or a single, ready to publish. Add --mono best for a mono disc.
remove: all
reduction: 9
loudness: -18
format: mp3
