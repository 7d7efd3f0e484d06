"""The options that describe how a survey drew its sample."""

import click

from ogive.cli import options

design = options.stack(
    options.names("--strata", help="Columns naming the strata that were sampled separately."),
    options.names("--cluster", help="Columns naming the first-stage units within each stratum."),
    click.option(
        "--fpc",
        metavar="COLUMN",
        help="Units in each stratum's population, or the share of them that was sampled.",
    ),
)
