"""Each fault that the product claims to survive, in the order of the drills."""

import signal

from inspector.drills import any_line, mill, sorter
from inspector.drills.trials import Drill

_HOLD = "The gap holds and Valid clears within"
DRILLS = (
    Drill(
        "pulled_cable",
        "mill",
        f"{_HOLD} 2.5 s.",
        mill.holds("unplugged", mill.AT_ONCE_S, "camera", "stale"),
    ),
    Drill(
        "frozen_camera",
        "mill",
        f"{_HOLD} 2.5 s.",
        mill.holds("frozen", mill.AT_ONCE_S, "frozen", "bad_image"),
        True,
    ),
    Drill(
        "dead_strobe",
        "mill",
        f"{_HOLD} 2.5 s.",
        mill.holds("strobe_dead", mill.AT_ONCE_S, "unlit", "no_product", "bad_image"),
        True,
    ),
    Drill(
        "lost_focus",
        "mill",
        f"{_HOLD} 2.5 s.",
        mill.holds("defocused", mill.AT_ONCE_S, "blurred", "bad_image"),
    ),
    Drill(
        "dirty_window",
        "mill",
        f"{_HOLD} two windows.",
        mill.holds("dust", mill.TWO_WINDOWS_S, "dirty_window", "dirty_window"),
        True,
    ),
    Drill(
        "empty_chute",
        "mill",
        f"{_HOLD} two windows.",
        mill.holds("empty", mill.TWO_WINDOWS_S, "empty", "no_product"),
    ),
    Drill(
        "other_product",
        "mill",
        f"{_HOLD} two windows.",
        mill.holds("bran", mill.TWO_WINDOWS_S, "unfamiliar", "unfamiliar"),
    ),
    Drill(
        "lost_plc",
        "mill",
        f"{_HOLD} 2.5 s.",
        mill.holds("plc_off", mill.AT_ONCE_S, "plc_lost", "plc_lost"),
        True,
    ),
    Drill(
        "stalled_loop",
        "mill",
        "Valid clears within 2.5 s, and the lost frames are counted.",
        mill.stalled_loop,
    ),
    Drill(
        "stalled_subscriber",
        "mill",
        "The line is not slowed, and the subscriber catches up.",
        any_line.stalled_subscriber,
        True,
    ),
    Drill(
        "full_disk",
        "mill",
        "Alarms rise, inspection goes on, and the journal catches up.",
        any_line.full_disk,
        True,
    ),
    *(
        Drill(
            f"killed_{name}",
            "mill",
            "It is restarted, and the journal has no hole.",
            any_line.restarted(name, signal.SIGKILL, 2),
            name == "journal",
        )
        for name in ("journal", "recorder", "modbus", "web", "inspection")
    ),
    *(
        Drill(
            f"hung_{name}",
            "mill",
            "An alarm rises within 10 s, it is restarted, and the journal has no hole.",
            any_line.restarted(name, signal.SIGSTOP, 10),
            name == "modbus",
        )
        for name in ("journal", "recorder", "modbus", "web", "rehearsal", "inspection")
    ),
    Drill(
        "deleted_journal", "mill", "A new one gets the whole run.", any_line.deleted_journal, True
    ),
    Drill(
        "hold_on_full_disk", "mill", "The hold outlasts a restart.", mill.hold_on_full_disk, True
    ),
    Drill("clock_step", "mill", "Only the stamps change.", any_line.clock_step, True),
    Drill(
        "stuck_rolls",
        "mill",
        "The gap holds after one step that the rolls do not follow.",
        mill.stuck_rolls,
    ),
    Drill(
        "killed_daemon",
        "mill",
        "No child is left; the restart holds, and is recorded.",
        mill.killed_daemon,
        True,
    ),
    Drill("frozen_slabs", "slab", "The second such picture is a 'bad_image'.", sorter.frozen_slabs),
    Drill(
        "restarted_sorter", "slab", "Queued results come back, in order.", sorter.restarted_sorter
    ),
    Drill("lost_slabs", "slab", "Each lost slab gets a 'missed' decision.", sorter.lost_slabs),
    Drill(
        "slow_sorter",
        "slab",
        "Results stay frozen until acknowledged, and a loss is flagged.",
        sorter.slow_sorter,
    ),
    *(
        Drill(
            name,
            "genicam",
            "Health says why, and the camera returns within 5 s.",
            any_line.camera(switch),
        )
        for name, switch in (
            ("genicam_unplugged", "unplugged"),
            ("producer_hangs", "hangs"),
            ("producer_crashes", "crashes"),
        )
    ),
)
