"""The functions behind the public API."""
