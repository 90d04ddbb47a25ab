unit: seconds
gaps:
  - {start: 0.380, length: 2ms}
  - {start: 0.860, length: 10ms}
  - {start: 1.270, length: 40ms}
  - {start: 1.880, length: 5ms}
  - {start: 2.620, length: 20ms}
  - {start: 3.400, length: 30ms}
