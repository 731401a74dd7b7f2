"""Fixtures, workdirs and the files that a trial leaves."""
