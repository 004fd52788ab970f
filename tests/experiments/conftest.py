import sys

import pytest
import torch as th


@pytest.fixture(autouse=True)
def process_as_it_was(monkeypatch):
    """The command line changes process-wide settings, which other tests must not inherit."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    th.set_num_threads(1)
    th.set_flush_denormal(False)
    th.set_float32_matmul_precision("highest")
