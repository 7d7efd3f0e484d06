"""Fisher's irises: summarise them, tell the species apart, and make more of them."""

import ogive as og

iris = og.example("iris")
print(og.describe(iris, by="species", overall=True, population=True, trim_count=5))

# Over all flowers longer sepals are narrower; within every species they are wider.
print(og.ecological(iris, "sepal_length", "sepal_width", by="species"))

model = og.discriminate(iris, "species")
model.save("discriminant.png")
print(*model.sentences(), sep="\n")
print(og.discriminate(iris, "species", method="fisher").table)

synthetic = og.synthesize(iris, by="species", rows_per_group=100, seed=1)
synthetic.save("more_irises.csv")
guesses = og.discriminate(synthetic.data, "species").predict(iris).table["prediction"]
right = (guesses == iris.to_polars()["species"]).mean()
print(f"Trained on synthetic flowers alone, it names {right:.0%} of the real ones.")
