"""The levels at which a channel's peaks were cut off. Declipping rebuilds those peaks, and declicking spares them."""
