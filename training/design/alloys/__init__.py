"""Elements, compositions and their descriptors, on which all the rest is built."""
