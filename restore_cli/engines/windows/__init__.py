"""Cutting a block of audio into the windows that an engine works on, and joining the results."""
