"""Nightly evals for tools whose output a model writes."""
