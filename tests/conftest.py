import os
import signal

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does: idle threads spin
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def only_dummy_keys():
    """No test can reach a provider with the credentials of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GOOGLE_", "GEMINI_")):
                patch.delenv(name)
        patch.setenv("PLASTICITY_TEST_KEY", "test-key")
        yield


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """No test uses the layers, the images or the container engine of whoever runs it."""
    folder = tmp_path_factory.mktemp("cache")
    storage = (
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/images"\nrunroot = "{folder}/run"\n'
    )
    (folder / "storage.conf").write_text(storage)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLASTICITY_CACHE", str(folder))
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        patch.setenv("PLASTICITY_ENGINE", "buildah")
        patch.setenv("BUILDAH_ISOLATION", "chroot")
        patch.setenv("CONTAINERS_STORAGE_CONF", str(folder / "storage.conf"))
        yield


@pytest.fixture(autouse=True)
def hang_ups_are_heard():
    """A command that ran in this process leaves SIGHUP ignored, and children would inherit that."""
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
