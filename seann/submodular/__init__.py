"""Deep submodular functions: the set function, its maximiser and its fit. Nothing here knows a classifier."""
