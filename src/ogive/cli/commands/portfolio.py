from pathlib import Path
from typing import Any

import click

import ogive as og
from ogive.cli import options

_FILE = click.Path(dir_okay=False, path_type=Path)


@options.analysis(reads_table=False)
@click.argument("files", nargs=-1, type=click.Path(readable=False, allow_dash=True))
@click.option("--years", metavar="YEARS", help="The years to count, such as 2016-2017.")
@click.option("--last", type=int, metavar="N", help="Count only the latest N years.")
@click.option("--by", type=click.Choice(["type", "search"]), help="Split the yearly counts.")
@click.option("--aliases", type=_FILE, help="Corrections to institutions, from --save-aliases.")
@click.option("--max-team", type=int, help="Larger teams make no new pairs.  [default: 100]")
@click.option("--complete-through", type=int, metavar="YEAR", help="The last finished year.")
@click.option("--encoding", metavar="NAME", help="The files' text encoding, such as gbk.")
@click.option("--fields", is_flag=True, help="Show only the fields needed, and what to tick.")
@click.option("--save-aliases", type=_FILE, help="Save each spelling and its institution as CSV.")
@click.option("--graphml", type=_FILE, help="Save the network as GraphML.")
@click.option("--vosviewer", metavar="NAME", help="Save NAME_map.txt and NAME_network.txt.")
@click.option(
    "--network",
    type=click.Choice(["authors", "institutions", "countries"]),
    default="authors",
    show_default=True,
    help="Which network to save.",
)
def command(
    network: str,
    fields: bool,
    files: tuple[str, ...] = (),
    save_aliases: Path | None = None,
    graphml: Path | None = None,
    vosviewer: str | None = None,
    **given: Any,
) -> "og.Result":
    """Count publications: the trend, collaborations and what was cleaned.

    FILES are exports from Scopus (CSV, RIS, BibTeX, Analyze results), Web of Science (plain text,
    tab-delimited, RIS, BibTeX) or OpenAlex (CSV), in any mix, or example:papers.

    Examples:
      ogive portfolio --fields
      ogive portfolio example:papers --years 2016-2017 -o portfolio.html
      ogive portfolio scopus*.csv --last 10 --by type --save-aliases aliases.csv
      ogive portfolio scopus*.csv --aliases aliases.csv --network institutions --graphml net.graphml
    """
    from ogive.portfolios.fields import field_guide
    from ogive.results.terminal import printable

    if not files:
        if fields:
            return field_guide()
        raise click.UsageError("Name the exported FILES, or use --fields to see what to export.")
    result = og.portfolio(files, **given)
    saved = [result.save_aliases(save_aliases)] if save_aliases else []
    saved += [result.save_graphml(graphml, network)] if graphml else []
    saved += result.save_vosviewer(vosviewer, network) if vosviewer else []
    for path in saved:
        click.echo(printable(f"Wrote {path}"), err=True)
    return field_guide(result.fields, result.sources) if fields else result
