"""Steady noise under about 120 Hz, told from the bass. Both the rumble stage and the hiss stage remove some of it."""
