import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from inspector_models import store
from inspector_models.runtime import Networks
from tests.damage import damaged, memory_cap


@pytest.fixture
def copy(mill_model, tmp_path):
    return shutil.copytree(mill_model, tmp_path / "model")


def test_a_model_survives_being_stored_again(mill_model, tmp_path):
    model = store.load(mill_model)
    assert store.save(model, tmp_path / "again") == model.id


def test_every_damage_is_refused_with_the_file_it_is_in(copy):
    rng, whole = np.random.default_rng(0), store.load(copy).id
    files = [
        copy / "manifest.json",
        *(copy / "grade-0").glob("*.*"),
        copy / "grade-0/examples/0.jpg",
    ]
    for path in files * 6:
        content = path.read_bytes()
        path.write_bytes(damaged(content, rng))
        with memory_cap():
            try:
                assert store.load(copy).id == whole  # Only white space in the manifest was hit.
                assert path.name == "manifest.json"
            except store.ModelError as error:
                assert path.name in str(error) or path.name == "manifest.json"  # noqa: PT017
        path.write_bytes(content)
    files[1].unlink()
    with pytest.raises(store.ModelError, match=f"{files[1].name} is missing"):
        store.load(copy)


def test_a_later_format_is_refused(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    (copy / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(store.ModelError, match=r"format version 99.*upgrade"):
        store.load(copy)


def test_only_a_model_is_overwritten_and_only_when_asked(copy, tmp_path):
    model = store.load(copy)
    (copy / "notes.txt").write_text("lot 7")
    with pytest.raises(store.ModelError, match="--overwrite"):
        store.save(model, copy)
    with pytest.raises(store.ModelError, match="is not a model"):
        store.save(model, tmp_path, overwrite=True)
    store.save(model, copy, overwrite=True)
    assert (copy / "notes.txt").read_text() == "lot 7"
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_weights_in_another_file_are_refused(mill_model):
    network = onnx.load(mill_model / "grade-0/class-0.onnx")
    onnx.external_data_helper.set_external_data(network.graph.initializer[0], "secret.bin")
    with pytest.raises(ValueError, match="another file"):
        Networks([network.SerializeToString()])


def test_running_needs_no_training_library_and_leaves_no_telemetry(mill_model, tmp_path):
    script = (
        f"import sys, inspector; inspector.load({str(mill_model)!r}).warm_up();"
        "print(*{'sklearn', 'onnx', 'matplotlib', 'scipy.optimize'} & set(sys.modules))"
    )
    environment = {
        k: v for k, v in os.environ.items() if k not in ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME")
    }
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=environment | {"HOME": str(tmp_path)},
        capture_output=True,
        check=True,
    )
    assert done.stdout.strip() == b""
    assert not list(tmp_path.rglob("Microsoft"))
