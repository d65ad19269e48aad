"""The one table of reasons and alarms. Alarms, holds, clips, registers, page and docs read it."""

from dataclasses import dataclass
from enum import Flag, auto

from inspector.contracts.messages import Reason, Status


class Trait(Flag):
    NONE = 0
    ALARM = auto()
    """It can be an alarm. A frame's reason is one once two of three recent frames give it."""
    AT_ONCE = auto()
    """One frame with this reason raises the alarm."""
    LATCHED = auto()
    """The alarm stands until it is acknowledged."""
    FAULT = auto()
    """While the alarm stands, the line's state is `fault`."""
    CLIP = auto()
    """The alarm saves the recent frames."""
    SENSOR = auto()
    """It is about the camera and the light, and not the product."""
    BAD_INPUT = auto()
    """The commands count a file with this reason as failed."""
    CONTROL = auto()
    """It says why the roll gap is not under automatic control."""
    NEEDS_RESUME = auto()
    """Its hold lasts until the operator resumes, or the PLC gives a new permit."""


@dataclass(frozen=True)
class Code:
    number: int
    """For the PLC. It never changes."""
    name: str
    words: str
    """What has happened, for an operator."""
    check: str
    """What to do about it."""
    traits: Trait = Trait.NONE
    status: Status | None = None
    """Of a frame or window with this reason."""
    holds: str | None = None
    """The code under which it holds the roll gap."""

    @property
    def text(self) -> str:
        return f"{self.words}; {self.check}" if self.check else self.words

    @property
    def is_controllers_own(self) -> bool:
        return Trait.CONTROL in self.traits and not self.status

    def reason(self, text: str | None = None) -> Reason:
        return Reason(code=self.name, text=text or self.text)


_TABLE: dict[str, Code] = {}
_OUTPUT_DOWN = "NAME_down"


def define(code: Code) -> None:
    """Add a code. A product or output of another package takes a number from 1000."""
    for other in _TABLE.values():
        if other != code and (other.name == code.name or other.number == code.number):
            raise ValueError(f"the code {code.number} {code.name} clashes with {other.name}")
    _TABLE[code.name] = code


def table() -> list[Code]:
    return sorted(_TABLE.values(), key=lambda code: code.number)


def of(name: str) -> Code:
    """Return a code's row. An alarm that was never defined only alarms."""
    if name in _TABLE:
        return _TABLE[name]
    if name.endswith("_down"):
        return _TABLE[_OUTPUT_DOWN]
    return Code(0xFFFF, name, name.replace("_", " ").capitalize(), "", Trait.ALARM)


def status_of(reason: Reason) -> Status:
    return of(reason.code).status or "bad_image"


_ALARM, _CONTROL, _BAD_INPUT = Trait.ALARM, Trait.CONTROL, Trait.BAD_INPUT
_CLIP = Trait.ALARM | Trait.CLIP
_SENSOR = _CLIP | Trait.SENSOR
_FAULT = _CLIP | Trait.FAULT
_SENSOR_FAULT = _SENSOR | Trait.FAULT
_HOLD_OF_STATUS: dict[Status, str] = {
    "unfamiliar": "unfamiliar",
    "no_product": "no_product",
    "bad_image": "bad_image",
    "missed": "stale",
}


def _reason(number: int, name: str, words: str, check: str, traits: Trait, status: Status) -> Code:
    return Code(number, name, words, check, traits, status, _HOLD_OF_STATUS.get(status))


def _hold(number: int, name: str, words: str, check: str, traits: Trait = Trait.NONE) -> Code:
    return Code(number, name, words, check, traits | _CONTROL, holds=name)


# fmt: off
_BUILT_IN = (
    _hold(1, "starting", "Waiting for the first window", ""),
    _hold(2, "operator", "Held by the operator", ""),
    _hold(3, "stale", "No fresh frames", "check the camera"),
    _hold(4, "no_product", "No product in view", "check the feed"),
    _hold(5, "bad_image", "The pictures cannot be trusted", "see the alarms"),
    Code(6, "dirty_window", "The window is dirty", "clean the window",
         _SENSOR | _CONTROL, "bad_image", holds="dirty_window"),
    _reason(7, "unfamiliar", "The product is unlike the training set",
            "check the product and the model", _CLIP | _CONTROL, "unfamiliar"),
    Code(8, "plc_lost", "The PLC's heartbeat has stopped", "check its program and cable",
         _ALARM | _CONTROL, holds="plc_lost"),
    _hold(9, "no_readback", "The PLC gives no gap", "check the position sensor", _ALARM),
    _hold(10, "outside_limits", "The rolls stand outside the limits in the line file",
          "set them by hand", _CLIP),
    _hold(11, "not_following", "The rolls did not follow the setpoint",
          "check the actuator and the position sensor, then resume", _CLIP | Trait.NEEDS_RESUME),
    _hold(12, "model_change", "The model has changed", ""),
    Code(13, "no_permit", "The PLC has given no permit", "", _CONTROL),
    Code(14, "simulated", "Simulated results are not applied", "", _CONTROL),
    Code(15, "no_plc", "No PLC is connected", "", _CONTROL),
    Code(16, "at_limit", "The gap is at its limit and the product is still off target",
         "check the rolls and the wheat", _CLIP | _CONTROL),
    _hold(17, "stalled", "The control loop is stalled", "check the computer's load"),
    _hold(18, "hunting", "The gap swings to and fro, however slowly it is moved",
          "check gap.delay_s and the rolls, then resume", _CLIP | Trait.NEEDS_RESUME),
    _hold(19, "no_effect", "Moving the rolls by 100 µm has not improved the product",
          "check the rolls, and that the camera sees their product, then resume",
          _CLIP | Trait.NEEDS_RESUME),
    _hold(20, "labels_not_gaps", "The rolls stand far from every gap that the model's labels name",
          "check the readback's unit and gap.um_per_label", _ALARM),
    _hold(21, "turned", "The readback moved far while the gap was held",
          "check that the rolls stand there, then resume or, past gap.trim_um, give a new permit",
          _CLIP | Trait.NEEDS_RESUME),
    _hold(22, "unsized", "The window has no size to steer by", "see the alarms"),

    _reason(30, "too_close", "Two classes are too close to call", "", Trait.NONE, "unsure"),
    _reason(31, "changing", "The product changed within the window", "", Trait.NONE, "unsure"),
    _reason(32, "beyond_scale", "The product is far beyond the trained classes",
            "check the rolls", _CLIP, "unfamiliar"),
    _reason(33, "other_product", "This is another product", "check the model", _CLIP, "unfamiliar"),
    _reason(34, "empty", "Nothing is in view", "check the feed, the trigger and the strobe",
            _ALARM, "no_product"),
    _reason(35, "sparse", "Too few particles are in view", "check the feed", _CLIP, "no_product"),
    _reason(36, "dark", "The frame is too dark", "check the lamp, the strobe and its timing",
            _SENSOR_FAULT, "bad_image"),
    _reason(37, "bright", "The frame is too bright", "check the exposure, and for stray light",
            _SENSOR_FAULT, "bad_image"),
    _reason(38, "clipped", "The frame is saturated", "lower the exposure or the gain",
            _SENSOR_FAULT, "bad_image"),
    _reason(39, "blurred", "The frame is blurred", "check the focus and clean the window",
            _SENSOR_FAULT, "bad_image"),
    _reason(40, "noisy", "The frame is too noisy", "check the gain and the cable",
            _SENSOR_FAULT, "bad_image"),
    _reason(41, "frozen", "The camera repeats a picture", "restart the camera",
            _SENSOR_FAULT, "bad_image"),
    _reason(42, "wrong_size", "The frame has another size than in training",
            "check the camera's region", _SENSOR_FAULT, "bad_image"),
    _reason(43, "not_colour", "The image is grey, and the model was trained on colour",
            "check the pixel format", _SENSOR_FAULT | _BAD_INPUT, "bad_image"),
    _reason(44, "pixel_format", "The pixel format is not supported",
            "use grey or RGB of 8 to 16 bits", _SENSOR_FAULT | _BAD_INPUT, "bad_image"),
    _reason(45, "too_large", "The image is past the limit of size", "use a smaller region",
            _SENSOR_FAULT | _BAD_INPUT, "bad_image"),
    _reason(46, "too_intricate", "The frame is stripes or noise", "check the camera",
            _SENSOR_FAULT | _BAD_INPUT, "bad_image"),
    _reason(47, "not_finite", "A feature gave a value that is not a number",
            "check the feature's code", _FAULT, "bad_image"),
    _reason(48, "feature_failed", "A feature failed", "check the feature's code",
            _FAULT | Trait.AT_ONCE | _BAD_INPUT, "bad_image"),
    _reason(49, "lost", "The camera lost the frame", "check its cable and the bandwidth",
            _SENSOR_FAULT, "missed"),
    _reason(50, "skipped", "The line was behind", "lower the rate of triggers",
            Trait.NONE, "missed"),
    _reason(51, "unreadable", "The file cannot be read", "check the file",
            _SENSOR_FAULT | _BAD_INPUT, "missed"),
    _reason(52, "not_inspected", "The inspection of this frame hung or crashed", "see the log",
            Trait.NONE, "missed"),
    _reason(53, "too_crowded", "The grains lie too close to be told apart",
            "spread them thinner, or grade a packed bed by texture (--features texture)",
            _CLIP, "bad_image"),
    _reason(54, "too_fine", "The grains are too small for the camera to size",
            "use a closer view", _CLIP, "bad_image"),
    _reason(55, "too_coarse", "Hardly a grain lies wholly in view",
            "use a wider view, or a region that leaves other things out", _CLIP, "bad_image"),
    Code(56, "feed_high", "The feed is higher than the model can judge",
         "lower it, or train at this feed", _CONTROL, "unfamiliar", holds="feed_high"),
    Code(57, "feed_low", "The feed is lower than the model can judge",
         "raise it, or train at this feed", _CONTROL, "unfamiliar", holds="feed_low"),
    _reason(58, "unlit", "Not even stray light is in view", "check the strobe and its timing",
            _SENSOR_FAULT, "no_product"),
    _reason(59, "misshapen", "Much of what was found is not shaped like grains",
            "use a ground that differs from every part of them", _CLIP, "bad_image"),
    _reason(60, "overlooked", "Things in view are too like the ground to be sized",
            "use a ground that differs from every kind of grain, or a region", _CLIP, "bad_image"),
    _reason(61, "surface", "The slab has a crack, a hole, a spot or a stain", "", Trait.NONE,
            "defective"),
    _reason(62, "broken", "A part of the slab is missing", "", Trait.NONE, "defective"),
    _reason(63, "out_of_size", "The slab has no size of this line, or is out of square", "",
            Trait.NONE, "defective"),
    _reason(64, "cut_off", "The slab is not wholly in view", "check the trigger's timing",
            _SENSOR, "bad_image"),
    _reason(65, "no_outline", "The slab's outline cannot be told from what is around it",
            "clear the view, or give a region", _SENSOR, "bad_image"),
    _reason(66, "off_colour", "The colour is further from its class than the line allows", "",
            Trait.NONE, "unsure"),
    _reason(67, "shadowed", "Hard shadows cannot be told from the grains",
            "soften the light, or use a ground of another colour", _CLIP, "bad_image"),

    Code(100, "camera", "The camera gives no frames", "check the camera and its trigger",
         _SENSOR_FAULT, holds="stale"),
    Code(101, "inspection_down", "The inspection hung or crashed, and is being restarted",
         "see the log", _SENSOR_FAULT, holds="stale"),
    Code(102, "behind", "Frames come faster than they are inspected", "lower the rate",
         _ALARM | Trait.SENSOR),
    Code(103, "light_drift", "The light has drifted from that of training", "check the lamp",
         _SENSOR, "bad_image"),
    Code(104, "unfamiliar_window", "The product has shifted, too little to show in one frame",
         "check the product and the model", _CLIP, holds="unfamiliar"),
    Code(105, "overrun", "Results were lost before the PLC took them",
         "check that it acknowledges them", _ALARM),
    Code(106, "part_unknown", "A result's part id cannot be known",
         "check that the PLC writes each id well between two triggers", _ALARM),
    Code(107, "part_repeated", "Two triggers came for one part id",
         "check the trigger's sensor, and the PLC's ids", _ALARM),
    Code(108, "model_refused", "The new model was refused, and the old one stays",
         "read the cause, then acknowledge", _ALARM | Trait.LATCHED),
    Code(109, "journal_disk", "The journal cannot be written", "free some disk space", _ALARM),
    Code(110, "journal_behind", "The journal has not stored the last parts", "check the disk",
         _ALARM),
    Code(111, "recording_disk", "Recordings fill their quota or the disk", "move or delete some",
         _ALARM),
    Code(112, "recording_drops", "The disk is too slow, and recordings lack frames",
         "record to a faster disk", _ALARM),
    Code(113, "ring_small", "Frames are too large to keep", "raise recording.ring_mb", _ALARM),
    Code(114, "pictures_lost", "Pictures of parts are not being kept", "check the disk", _ALARM),
    Code(115, "state_not_saved", "The hold, the chosen model or queued results are not saved",
         "free some disk space", _ALARM),
    Code(116, _OUTPUT_DOWN, "An output's process ended or hung, and is being restarted",
         "see the log", _ALARM),
    Code(117, "journal_replaced", "The journal was deleted or damaged, and a new one was begun",
         "check the disk, then acknowledge", _ALARM | Trait.LATCHED),
    Code(118, "disk_low", "Under 500 MB are free for records and pictures",
         "free some disk space, or set recording.picture_days", _ALARM),
    Code(119, "oversize", "Lumps far larger than the product are passing",
         "check the sifter and the rolls", _CLIP),
    Code(120, "no_size", "The product cannot be sized", "see the summary's size_reason", _ALARM),
    Code(121, "feed", "The feed is beyond what the model can judge",
         "change it, or train at this feed", _CLIP),
)
# fmt: on
for _code in _BUILT_IN:
    define(_code)
