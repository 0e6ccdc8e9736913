"""Writing suites and tests from a draft."""
