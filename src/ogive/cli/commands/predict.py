from pathlib import Path
from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@click.argument("model", type=click.Path(readable=False, path_type=Path))
@options.names("--keep", help="Columns of DATA to copy in front, such as an identifier.")
@options.level
def command(table: "og.Table", model: Path, **given: Any) -> "og.Result":
    """Predict each row of DATA from a saved MODEL.

    MODEL is a JSON file that regress, fit-curve or discriminate wrote with -o.

    Examples:
      ogive regress example:iris "petal_width ~ petal_length" -o model.json
      ogive predict model.json example:iris --keep species -o predictions.csv
    """
    fitted = og.load(model)
    if "level" in given and fitted.kind == "discriminate":
        raise og.OptionError("--level sets the width of intervals, and classes have none.")
    return fitted.predict(table, **given)


def _check_model(context: click.Context, parameter: click.Parameter, path: Path) -> Path:
    # With the arguments swapped, the model file would otherwise be read as a table first.
    if path.suffix.lower() != ".json" and not context.resilient_parsing:
        og.load(path)
    return path


command.params.insert(0, command.params.pop(1))  # MODEL comes before DATA.
command.params[0].callback = _check_model
