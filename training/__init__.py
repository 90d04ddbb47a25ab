"""Makes the weights in restore_cli/detect/weights. See docs/methods.md."""
