"""Chains the steps, with Prefect or without."""
