"""A new mesh for a deformed workpiece, with its fields carried over."""
