"""The set-up code on descriptions, drawn here in the manner of each maker's."""

import pytest

from inspector_drivers.frames import CameraError
from inspector_drivers.genicam.description import DescribedNodes
from inspector_drivers.genicam.set_up import Setup
from inspector_drivers.genicam.settings import GenicamSettings

COMMON = {"ExposureTimeAbs": "Float", "AcquisitionFrameRateAbs": "Float", "GainRaw": "Integer"}
TRIGGERS = {
    "TriggerSelector": ["FrameStart"],
    "TriggerMode": ["Off", "On"],
    "TriggerSource": ["Line1"],
    "TriggerActivation": ["RisingEdge"],
}
WITH_USER_OUTPUTS = {
    "LineSelector": ["Line1", "Out1"],
    "LineSource": ["ExposureActive", "UserOutput"],
    "LineInverter": "Boolean",
    "UserOutputSelector": ["UserOutput1"],
    "UserOutputValue": "Boolean",
}
WITH_SYNC_OUTS = {
    "SyncOutSelector": ["SyncOut1", "SyncOut2"],
    "SyncOutSource": ["GPO", "Exposing", "Strobe1"],
    "SyncOutLevels": "Integer",
    "StrobeSource": ["Exposing"],
    "StrobeDurationMode": ["Source", "Controlled"],
    "StrobeDelay": "Integer",
    "StrobeDuration": "Integer",
}


@pytest.fixture
def nodes_of(tmp_path):
    def described(features, more=""):
        nodes = ""
        for name, kind in (COMMON | TRIGGERS | features).items():
            entries = (
                "" if isinstance(kind, str) else "".join(f'<EnumEntry Name="{e}"/>' for e in kind)
            )
            tag = "Enumeration" if entries else kind
            nodes += f'<{tag} Name="{name}">{entries}</{tag}>'
        path = tmp_path / "camera.xml"
        path.write_text(
            f"A tool's first line\n<RegisterDescription>{nodes}{more}</RegisterDescription>"
        )
        return DescribedNodes(path)

    return described


def set_up(camera, **changes):
    setup = Setup(camera, GenicamSettings(rate_hz=25, exposure_us=50, **changes), "")
    return setup, setup.configure()


def test_off_without_an_off_source_is_a_low_user_output(nodes_of):
    nodes = nodes_of(WITH_USER_OUTPUTS)
    nodes.set("UserOutputValue", True)
    setup, causes = set_up(nodes, strobe={"line": "Out1", "length_us": 50})
    assert (causes, nodes.read("LineSource")) == ([], "UserOutput")
    setup.before_frames()
    assert nodes.read("LineSource") == "ExposureActive"
    setup.strobe_off()
    assert (nodes.read("LineSource"), nodes.read("UserOutputValue")) == ("UserOutput", False)


def test_an_inverter_that_was_left_on_must_be_decided(nodes_of):
    nodes = nodes_of(WITH_USER_OUTPUTS)
    nodes.set("LineInverter", True)
    strobe = {"line": "Out1", "length_us": 50}
    assert "strobe.inverted" in set_up(nodes, strobe=strobe)[1][0]
    assert set_up(nodes, strobe=strobe | {"inverted": False})[1] == []
    assert nodes.read("LineInverter") is False


def test_a_timed_flash_on_a_sync_output_leaves_the_other_outputs_alone(nodes_of):
    nodes = nodes_of(WITH_SYNC_OUTS)
    nodes.set("SyncOutLevels", 0b11)
    setup, causes = set_up(nodes, strobe={"line": "SyncOut2", "delay_us": 5, "length_us": 20})
    assert (causes, nodes.read("SyncOutLevels")) == ([], 0b01)
    setup.before_frames()
    assert (nodes.read("SyncOutSource"), nodes.read("StrobeDuration")) == ("Strobe1", 20)


def test_without_a_timer_the_camera_keeps_its_own_rate(nodes_of):
    setup, causes = set_up(nodes_of({}), trigger="timer")
    assert (causes, setup.period_us) == ([], 40_000)


def test_every_cause_is_named(nodes_of):
    more = (
        '<Integer Name="Absent"><Value>0</Value></Integer>'
        '<Float Name="Gamma"><pIsImplemented>Absent</pIsImplemented></Float>'
        '<Float Name="BlackLevel"><Min>0</Min><Max>10</Max></Float>'
    )
    _, causes = set_up(
        nodes_of(WITH_USER_OUTPUTS, more),
        trigger="line",
        gain_db=3,
        strobe={"line": "Out7", "length_us": 50},
        nodes={"Gamma": 1.0, "BlackLevel": 11},
    )
    for cause in ("Out7", "gain_raw", "Line0", "no node Gamma", "outside 0 to 10"):
        assert cause in "".join(causes)


def test_a_file_that_is_no_description(tmp_path):
    (tmp_path / "page.xml").write_text("<html></html>")
    with pytest.raises(CameraError, match="no GenICam description"):
        DescribedNodes(tmp_path / "page.xml")
