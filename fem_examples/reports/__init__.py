"""The HTML report of each kind of simulation. `build` draws it, and `headline` sums it up."""
