import pytest


def up_to_rounding(result):
    """For comparing across a reload: memory-mapped weights are aligned otherwise, which can change a sum's last bit."""
    if isinstance(result, dict):
        return {key: up_to_rounding(value) for key, value in result.items()}
    if isinstance(result, list):
        return [up_to_rounding(value) for value in result]
    return pytest.approx(result, abs=1e-6) if isinstance(result, float) else result
