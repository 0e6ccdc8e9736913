"""The service's core, shipped as a Lambda layer."""
