"""Literacy in India's districts, and a published table of ages. See README.md for the files."""

import sys

import ogive as og

# The workbook has India, states and districts, each as total, rural and urban.
districts = og.read(sys.argv[1]).where("Level == 'DISTRICT' and TRU == 'Total'")
districts = districts.derive(literacy="P_LIT / TOT_P", children="P_06 / TOT_P")

# The average district is not the average person.
print(og.describe(districts, "literacy", stats=["n", "mean", "median"]))
print(og.describe(districts, "literacy", weights="TOT_P", stats=["n", "mean", "median"]))
print(og.regress(districts, "children ~ TOT_P + literacy"))

table = og.read(sys.argv[2])
classes, people = table.columns[:2]
ages = og.binned(table, classes, counts=people)
ages.save("ages.png")
print(*ages.sentences(), sep="\n")
print(f"Aged 75 to 77: {ages.share(75, 78):.2f}%")
