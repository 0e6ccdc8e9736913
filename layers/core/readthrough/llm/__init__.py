"""Calls to models. A provider's quirk lives only here."""
