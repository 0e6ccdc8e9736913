"""Models and rules. Nothing here does I/O."""
