# 78s: dense crackle, the thumps of cracks, and hum from the cutting or the transfer.
# Surface noise stays; add hiss to `remove` for an access copy.
remove: [clicks, hum]
sensitivity: 0.6
