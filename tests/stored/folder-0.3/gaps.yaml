unit: samples
gaps:
  - [900, 910]
