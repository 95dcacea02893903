"""One page on a run, to look at before trusting it."""
