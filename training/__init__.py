"""Makes the weights in restore_cli/dsp/weights. See docs/training.md."""
