import os

import pytest

os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture
def torch():
    import torch

    return torch


@pytest.fixture
def transformers():
    import transformers

    return transformers
