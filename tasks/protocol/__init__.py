"""Tells what a person had to do, and judges the unassisted attempt apart from the end."""
