"""A run's results, for a terminal, a CI system and a pull request."""
