"""Reading sales and shaping them for the models."""
