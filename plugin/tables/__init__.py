"""The one reader of tables: curves, points, alloys and profiles all come through it.

bytes → `sheets` (rows of cells) → `table` (a header and its rows), by way of `cells` for numbers
and `headers` for what a column holds
"""
