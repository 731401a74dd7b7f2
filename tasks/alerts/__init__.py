"""Tells people what is wrong, once, and when it is right again."""
