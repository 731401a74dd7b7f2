"""Reads results and recorded runs that were made elsewhere."""
