"""The options that estimates and tests share."""

from typing import Any

import click


class NamedNumbers(click.ParamType[Any]):
    """Numbers separated by commas, all bare or all as NAME=NUMBER."""

    name = "values"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        parts = [part.rpartition("=") for part in value.split(",")]
        numbers = [click.FLOAT.convert(number, param, ctx) for _, _, number in parts]
        names = [name.strip() for name, equals, _ in parts if equals]
        if names and len(set(names)) < len(numbers):
            self.fail("give each number a name of its own, or none a name.", param, ctx)
        return dict(zip(names, numbers, strict=True)) if names else numbers


column = click.argument("column", required=False)
alternative = click.option(
    "--alternative",
    type=click.Choice(["two-sided", "less", "greater"]),
    help="The direction that counts as evidence.  [default: two-sided]",
)
parameters = click.option(
    "--parameters",
    type=NamedNumbers(),
    help="The distribution's, as mean=0,sd=1 or in order as 0,1.",
)
equal_variance = click.option(
    "--equal-variance",
    is_flag=True,
    help="Pool the groups' variances instead of using Welch's test.",
)
