"""Measure, and write each result into its block in the docs.

python -m tests.benchmarks [BLOCK ...]
"""

import os
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path

os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

DOCS = Path(__file__).parents[2] / "docs"
# A block names the function that fills it: <!-- module.function --> … <!-- end -->
BLOCK = re.compile(r"<!-- (\w+\.\w+) -->\n.*?<!-- end -->", re.DOTALL)


def main():
    pages = {
        name: page for page in sorted(DOCS.glob("*.md")) for name in BLOCK.findall(page.read_text())
    }
    wanted = [
        name for name in pages if not sys.argv[1:] or {name, name.split(".")[0]} & set(sys.argv)
    ]
    if not wanted:
        sys.exit(f"the blocks are: {', '.join(pages)}")
    with tempfile.TemporaryDirectory(prefix="inspector-bench-") as scratch:
        for name in wanted:
            module, function = name.split(".")
            text = getattr(import_module(f"tests.benchmarks.{module}"), function)(Path(scratch))
            print(f"{name}\n{text}\n", flush=True)
            block = f"<!-- {name} -->\n{text}\n<!-- end -->"
            page = pages[name].read_text()
            old = next(found[0] for found in BLOCK.finditer(page) if found[1] == name)
            pages[name].write_text(page.replace(old, block))


main()
