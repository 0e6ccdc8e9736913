"""Playing a call: the caller, the agent and its sandboxed tools."""
