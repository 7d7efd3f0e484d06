"""Does wine or spirits go with beer? It depends on the continent. See README.md for the file."""

import sys

import ogive as og

drinks = og.read(sys.argv[1])
servings = ["beer_servings", "spirit_servings", "wine_servings"]

print(og.describe(drinks, servings, by="continent", stats=["n", "mean", "median"]))
print(og.correlate(drinks, servings, target="beer_servings", by="continent"))

# Averages of continents correlate more closely than their countries do.
levels = og.ecological(drinks, "beer_servings", "wine_servings", by="continent")
levels.save("beer_and_wine.png")
print(levels)
