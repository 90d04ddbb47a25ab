# Each file is surveyed first. What the survey suggests for it takes the place of this.
remove: all
