import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """The folder that holds asap, pop909, lakh_clean and the other real corpora."""
    if not os.environ.get("NOTELAKE_CORPORA"):
        pytest.skip("NOTELAKE_CORPORA is not set")
    return Path(os.environ["NOTELAKE_CORPORA"])
