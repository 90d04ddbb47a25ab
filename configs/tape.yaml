# Reels, cassettes and DAT: dropouts, an overloaded converter, hum, and hiss lowered to an even floor.
remove: [dropouts, clipping, hum, hiss]
reduction: 12
