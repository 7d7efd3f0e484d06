from pathlib import Path
from typing import Any

import click

import ogive as og
from ogive.cli import inference_options, options


@options.analysis(takes_as_is=lambda data: data.isidentifier() and not Path(data).exists())
@inference_options.column
@click.option(
    "--size", type=options.NumberList(), help="Values in a sample: 10, or 2,10,50.  [default: 10]"
)
@click.option("--trials", type=int, help="Samples of each size.  [default: 10000]")
@click.option(
    "--replace/--no-replace", default=None, help="Put each value back.  [default: replace]"
)
@inference_options.parameters
@click.option(
    "--exact/--no-exact", default=None, help="List all samples if they are few.  [default: exact]"
)
@options.seed
@options.weighting
def command(table: "og.Table | str", **given: Any) -> "og.Result":
    """Draw many samples from a known population, and see how estimators do.

    DATA is a table, or the name of a distribution such as normal, exponential, poisson or t.

    Examples:
      ogive simulate example:iris petal_length --size 5 --no-replace
      ogive simulate exponential --size 2,10,50 --plot means.png
      ogive simulate t --parameters df=5 --size 20 --trials 100000 --seed 1
    """
    return og.simulate(table, **given)
