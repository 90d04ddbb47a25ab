# Decisions from restore review, which every later run obeys. You may edit them, and add your own.
audio: {rate: 8000, frames: 24000}
settings:
  also: [hum]  # review
  leave: [hiss]  # review
  reduction: 9.0  # review
gaps:
  - {start: 300 samples, end: 340 samples, kind: missing}  # review, at 0:00.037
keep:
  - {start: 100 samples, end: 120 samples, channel: 1, kind: click}  # review, at 0:00.012
  - {start: 500 samples, end: 900 samples}  # review, at 0:00.062
tracks:
  - {start: "0:00.000", title: "Dvořák"}  # review
  - {start: "0:00.5001", title: "Two: \"B\"", artist: "A Guest", number: 5}  # review
