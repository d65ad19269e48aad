import fcntl
import os

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
pytest.register_assert_rewrite("tests.support")

import inspector  # noqa: E402
from tests import support  # noqa: E402


@pytest.fixture(scope="session")
def shared(tmp_path_factory, worker_id):
    """Return a function that runs a command once for all workers, to make a named folder."""
    root = tmp_path_factory.getbasetemp()
    root = root if worker_id == "master" else root.parent
    os.environ["XDG_CACHE_HOME"] = str(root / "cache")

    def made(name, *arguments):
        with (root / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (root / name).exists():
                support.inspector(*arguments, "--out", root / name)
        return root / name

    return made


@pytest.fixture(scope="session")
def mill_data(shared):
    return shared("mill-data", "simulate", "granular")


@pytest.fixture(scope="session")
def mill_model(shared, mill_data):
    return shared("mill", "train", "granular", mill_data, "--um-per-px", 30)


@pytest.fixture(scope="session")
def paper_model(shared, mill_data):
    return shared("paper", "train", "granular", mill_data, "--um-per-px", 30, "--method", "paper")


@pytest.fixture(scope="session")
def slab_data(shared):
    return shared("slab-data", "simulate", "slab", "--count", 18)


@pytest.fixture(scope="session")
def slab_model(shared, slab_data):
    return shared("slab", "train", "slab", slab_data, "--grade", "colour", "--grade", "veins")


@pytest.fixture(scope="session")
def mill(mill_model):
    return inspector.load(mill_model)


@pytest.fixture(scope="session")
def slabs(slab_model):
    return inspector.load(slab_model)


@pytest.fixture
def producer(tmp_path):
    from inspector_simulators.virtual_camera.build import build

    support.need_program("cc")
    return build(tmp_path / "virtual")
