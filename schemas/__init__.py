"""The vocabulary: suites, cases and the records that a run leaves."""
