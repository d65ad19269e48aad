"""Commands for commissioning."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from inspector.cli import options as o
from inspector.errors import need_linux

app = Typer()


@app.command()
def init(product: o.Product) -> None:
    """Print a commented line file."""
    from inspector.catalogue import PRODUCTS
    from inspector.errors import UsageError

    template = PRODUCTS.folder_of(product) / "line.toml"
    if not template.is_file():
        raise UsageError(f"the product '{product}' brings no line file; it would be {template}")
    print(template.read_text("utf-8"), end="")


@app.command()
def cameras(
    producer: Annotated[
        Path | None, Option(help="A .cti file.  [default: GENICAM_GENTL64_PATH]")
    ] = None,
    device: Annotated[str | None, Option(help="An index or a serial number.")] = None,
    line: Annotated[
        Path | None, Option(metavar="LINE.toml", help="Use this line's camera, with its settings.")
    ] = None,
    snapshot: Annotated[
        Path | None, Option(help="Save one frame as PNG, and print focus and exposure.")
    ] = None,
    check: Annotated[
        Path | None,
        Option(
            metavar="CAMERA.xml", help="Say whether --line fits this description; needs no camera."
        ),
    ] = None,
    describe: Annotated[
        Path | None,
        Option(metavar="CAMERA.xml", help="Save the camera's description, and list its lines."),
    ] = None,
    build_virtual: Annotated[
        Path | None, Option(metavar="DIR", help="Build the virtual camera here.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """List GenICam cameras, take a snapshot, or check a line file against one."""
    from inspector.cli import cameras

    if check:
        cameras.check(line, check, as_json)
    else:
        need_linux()
        cameras.cameras(producer, device, line, snapshot, describe, build_virtual, as_json)


@app.command()
def calibrate(
    out: Annotated[Path, Option(help="The calibration file; an existing one is updated.")] = Path(
        "calibration.json"
    ),
    white: Annotated[
        Path | None, Option(help="Pictures of a neutral reference that fills the frame.")
    ] = None,
    reflectance: Annotated[float, Option(min=0.05, max=1, help="Of that reference.")] = 0.8,
    by_column: Annotated[
        bool, Option("--by-column", help="--white is of a line scan: fit each column's gain.")
    ] = False,
    white_level: o.WhiteLevel = None,
    belt: Annotated[Path | None, Option(help="A picture of the empty belt.")] = None,
    discs: Annotated[
        Path | None, Option(help="Pictures of a target with discs of one size.")
    ] = None,
    disc_um: Annotated[float | None, Option(min=0.001, max=1e7, help="Their diameter.")] = None,
    um_per_px: Annotated[
        float | None, Option(min=0.001, max=1e7, help="The scale, if it is known.")
    ] = None,
    lab: Annotated[
        Path | None, Option(help="A table of file, sieve_um and passing_percent.")
    ] = None,
    diameter: o.DiameterKind = o.Diameter.FERET,
    as_json: o.Json = False,
) -> None:
    """Find flat field, white balance, scale, and the correction to the lab's sieves."""
    from inspector.cli.calibrate import calibrate

    calibrate(
        out,
        white,
        reflectance,
        by_column,
        white_level,
        belt,
        discs,
        disc_um,
        um_per_px,
        lab,
        diameter.value,
        as_json,
    )


@app.command()
def drill(
    out: Annotated[Path, Option(help="The acceptance report.")] = Path("drill-report.html"),
    short: Annotated[bool, Option("--short", help="One drill of each kind.")] = False,
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this drill; repeatable.")
    ] = None,
    sabotage: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Withhold this drill's fault, so that it must fail."),
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Put simulated lines through every fault, and write a report."""
    from inspector.cli.drill import drill

    drill(out, short, only or [], sabotage or [], as_json)


@app.command()
def registers() -> None:
    """Print the PLC's register map as CSV."""
    import csv
    import sys

    from inspector.contracts.registers import table

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(("block", "address", "name", "type", "meaning"))
    writer.writerows(table())


@app.command()
def schema() -> None:
    """Print the JSON Schema of the messages."""
    import json

    from inspector.contracts.messages import json_schema

    print(json.dumps(json_schema(), indent=2))
