"""Which four columns predict the price of a house in Ames? See README.md for the file."""

import sys

import ogive as og

sales = og.read(sys.argv[1])
og.histogram(sales, "SalePrice").save("prices.png")
print(og.correlate(sales, target="SalePrice").table.head(5))

# The choice is repeated inside each fold, so the validated error allows for having chosen.
model = og.regress(sales, "log(SalePrice)", best=4, folds=10, seed=1)
print(*model.sentences(), sep="\n")
model.save("prices.json")

print(og.load("prices.json").predict(sales.head(5)))
