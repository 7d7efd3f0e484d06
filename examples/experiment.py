"""A factorial experiment: do light and fertiliser make seedlings taller? Simulated data."""

from pathlib import Path

import ogive as og

DATA = Path(__file__).parent / "data"

doses = ["none", "low", "high"]
pots = og.read(DATA / "simulated_seedlings.xlsx", levels={"fertiliser": doses})

cells = og.describe(pots, "height", by=["light", "fertiliser"], stats=["n", "mean", "sd"])
effects = og.anova(pots, "height ~ light * fertiliser")

# The two factors interact, so the doses are compared within each kind of light.
means = effects.means("fertiliser", by="light")

# Plan the next experiment for the smallest gain that would matter, not for the gain just seen.
smallest_gain = 1.5
plan = og.power("ttest", effect=round(smallest_gain / effects.residual_sd, 2), power=0.9)
print(effects, means, plan, sep="\n\n")

words = {"height": "Height (cm)", "light": "Light", "fertiliser": "Fertiliser"}
charts = {means: None, plan: None}
og.save([cells, effects, means, plan], "experiment.docx", descriptions=words, chart=charts)
