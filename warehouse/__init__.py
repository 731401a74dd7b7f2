"""Stores runs and answers questions about them."""
