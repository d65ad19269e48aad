"""Run the daemon on the simulated world's clock, whose time of day a drill can step."""

import sys
from pathlib import Path

from inspector.runtime import cameras, launch
from inspector.runtime.line_file import read_common_keys
from inspector_simulators.world import SteppingClock

if __name__ == "__main__":
    line_file = Path(sys.argv[1])
    config = read_common_keys(line_file)
    config.state_dir.mkdir(exist_ok=True)
    world = cameras.world_of(config)
    launch.run(line_file, None, SteppingClock(world) if world else None)
