import pytest

from plasticity.sandbox import Spec, open_sandbox


@pytest.fixture
def box():
    with open_sandbox(Spec()) as sandbox:
        yield sandbox
