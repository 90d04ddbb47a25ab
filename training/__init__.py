"""Makes the weights in restore_cli/dsp/weights. See docs/methods.md."""
