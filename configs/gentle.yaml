# Only clicks that are beyond doubt. For percussive music, and for a first pass over an unknown collection.
remove: clicks
sensitivity: 0.25
