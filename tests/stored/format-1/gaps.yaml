audio: {rate: 8000, frames: 2000}
unit: seconds
gaps:
  - {start: "0:00.1", length: 2ms, channel: left, label: splice}
  - {start: 0.15, end: 0.151, kind: click, confidence: 0.9}
keep:
  - [0.2, 0.25]
