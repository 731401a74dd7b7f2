"""The steps of a run, as plain typed functions."""
