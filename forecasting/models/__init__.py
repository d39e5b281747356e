"""The competing forecasters."""
