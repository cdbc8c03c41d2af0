"""What was inferred, checked against something independent of it."""
