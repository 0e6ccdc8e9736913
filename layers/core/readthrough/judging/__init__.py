"""Grading a call: checks, judges, and who is to blame."""
