"""What ten blood pressures say about their population, and what n-1 does and does not fix."""

import ogive as og

sample = {"pressure": [76, 64, 62, 81, 70, 72, 81, 63, 67, 77]}
print(og.deviations(sample, "pressure").bands)
print(og.estimate(sample, "pressure"))
print(og.ttest(sample, "pressure", mean=70))
print(og.normality(sample, "pressure"))

# Every possible sample of two. Dividing by n-1 is unbiased only with replacement.
population = [0, 0, 0, 1, 2, 9]
for replace in (True, False):
    print(og.simulate(population, size=2, replace=replace))

og.simulate(population, size=[2, 10, 50], seed=1).save("sampling.png")
