"""Tables of alloy tests, read into one data set for each property."""
