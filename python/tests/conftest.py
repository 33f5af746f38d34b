import pytest
import torch

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def _seeded_and_tidy(monkeypatch, tmp_path_factory):
    torch.manual_seed(0)
    monkeypatch.setenv("ULPLAB_REPLAYS", str(tmp_path_factory.getbasetemp() / "saved replays"))
