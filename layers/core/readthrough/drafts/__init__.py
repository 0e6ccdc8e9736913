"""Editing, assembling, watching and publishing agents."""
