"""The HTML report of each kind of simulation. `build(results)` draws it."""
