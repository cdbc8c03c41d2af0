"""Where a sheet keeps its tests. A layout is a list of `Block`s, found here or written by the user.

Nothing in this folder makes a test: `readers/` does that, from the blocks alone.
"""
