# LPs and singles: ticks and pops, and hum from the turntable's earth.
remove: [clicks, hum]
sensitivity: 0.5
