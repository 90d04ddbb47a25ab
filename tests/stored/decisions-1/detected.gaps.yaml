audio: {rate: 44100, frames: 44100}
settles: [clicks]  # fix does not look for these again, so a deleted entry stays unrepaired
unit: samples
gaps:
  - {start: 12025, end: 12112, channel: 1, kind: click, confidence: 1.00}  # 0:00.272
  - {start: 28410, end: 28473, channel: 1, kind: click, confidence: 1.00}  # 0:00.644
keep:
