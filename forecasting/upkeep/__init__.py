"""From one night to the next: warm starts, the champion and its challengers, and the checks on data and forecasts."""
