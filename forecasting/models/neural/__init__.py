"""Global networks: one set of inputs, one head and one trainer around interchangeable encoders."""
