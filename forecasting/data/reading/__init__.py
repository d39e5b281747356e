"""From tables of cells, as people write them, to typed lines."""
