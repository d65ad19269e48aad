from contextlib import suppress

import numpy as np
import pytest

from inspector.errors import UsageError
from inspector.runtime.line_file import read_line_file
from tests.damage import damaged, memory_cap
from tests.support import ROOT

CLEAN = """name = "mill-b1"
model = "models/semolina"
[camera]
kind = "replay"
path = "frames"
rate_hz = 100
[stream]
bind = "tcp://127.0.0.1:5555"
[modbus]
bind = "127.0.0.1:5020"
"""


def read(folder, text):
    (folder / "line.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_line_file(folder / "line.toml")


def test_paths_are_beside_the_file_and_what_is_left_out_is_off(tmp_path):
    config = read(tmp_path, CLEAN)
    assert (config.model, config.state_dir) == (tmp_path / "models/semolina", tmp_path / "state")
    assert (set(config.outputs), config.process_settings) == ({"modbus", "journal", "recorder"}, {})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[camera]", "[Camera]").replace('kind = "replay"', 'KIND = "Replay"'),
        CLEAN.replace('"models/semolina"', r"'models\semolina'"),
        CLEAN.replace("rate_hz = 100", 'rate-hz = "100"'),
        CLEAN.replace("tcp://127.0.0.1", "localhost").replace('"127.0.0.1:5020"', "5020"),
    ],
)
def test_a_line_file_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            CLEAN.replace("rate_hz", "rate_hs"),
            "camera: unknown key 'rate_hs'; the nearest is 'rate_hz'",
        ),
        (CLEAN.replace("[modbus]", "[modbuss]"), "the nearest is 'modbus'"),
        (CLEAN.replace('"replay"', '"genicm"'), "the nearest is 'genicam'"),
        (CLEAN.replace("100", "0"), "camera.rate_hz: Input should be greater than 0"),
        (CLEAN.replace("100", "nan"), "camera.rate_hz"),
        (CLEAN.replace("100", "true"), "should be a number"),
        (CLEAN.replace(":5555", ":99999"), "is no address"),
        (CLEAN.replace("model =", "# model ="), "model: it is missing"),
        (CLEAN + '[control]\nbind = "tcp://0.0.0.0:5556"', "needs client_keys"),
        (CLEAN + "[gap]\nstep_um = 5", "give one of target_class"),
        (CLEAN.replace("100", "1,5"), "not TOML.*line 6"),
        ("#" * (1 << 21), "past the limit"),
    ],
    ids=range(12),
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text)


def test_a_damaged_line_file_is_read_or_refused(tmp_path):
    rng, whole = np.random.default_rng(0), 0
    with memory_cap():
        for _ in range(600):
            with suppress(UsageError):
                whole += bool(read(tmp_path, damaged(CLEAN.encode(), rng)))
    assert 0 < whole < 300


def test_the_examples_and_the_templates_are_line_files():
    paths = [*(ROOT / "deploy/lines").glob("*.toml"), *ROOT.glob("inspector/products/*/line.toml")]
    assert len([read_line_file(path) for path in paths]) >= 4
