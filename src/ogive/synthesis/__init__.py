"""New rows that match real ones."""
