unit: samples
gaps:
  - [12000, 12720]
