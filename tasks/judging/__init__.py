"""The paid layer: a second model rules on whether an output states the mandatory facts."""
