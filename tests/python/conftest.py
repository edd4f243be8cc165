import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def normal(rng):
    """normal(*shape): random f32."""
    return lambda *shape: rng.standard_normal(shape, np.float32)


@pytest.fixture
def whole(rng):
    """whole(*shape): small whole numbers in f32, whose products are exact in any order."""
    return lambda *shape: rng.integers(-4, 5, shape).astype(np.float32)
