"""The one door to the model: retries, the limit in flight, prices and recording."""
