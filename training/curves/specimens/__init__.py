"""From the recording of one specimen to its tests: true measures, conditions, hits and jumps."""
