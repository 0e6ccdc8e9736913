"""Other platforms' exports, as a folder. docs/importing.md says what is carried over."""
