"""What Nightcast keeps on disk."""
