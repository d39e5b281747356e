"""What the learning models see, computed from the past of each origin alone."""
