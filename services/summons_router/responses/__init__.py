"""What becomes of a delivery to a response: its thread, its run and its line in the log."""
