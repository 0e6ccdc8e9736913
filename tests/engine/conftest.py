from functools import partial

import pytest


@pytest.fixture
def impatient(monkeypatch):
    """Failed model calls are tried again at once."""
    from readthrough.llm.client import Models, Patience
    from readthrough.runs import worker

    patience = Patience(first_pause=0.001, longest_pause=0.01)
    monkeypatch.setattr(worker, "Models", partial(Models, patience=patience))
