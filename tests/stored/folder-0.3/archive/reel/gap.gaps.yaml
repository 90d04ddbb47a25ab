unit: samples
gaps:
  - [4000, 4080]
