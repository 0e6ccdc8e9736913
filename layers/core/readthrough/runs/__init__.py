"""A run's life: its start, its lanes, its credits and its end."""
