"""Using a recording's repeats: finding the passages that resemble a gap's surroundings, and predicting from them."""
