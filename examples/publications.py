"""How a field grew and who works with whom, from Scopus exports or the invented example."""

import sys

import ogive as og

papers = og.portfolio(sys.argv[1:] or "example:papers")
papers.save("portfolio.html")

print(*papers.sentences(), sep="\n")
print(papers.institutions.head(5))
print(papers.country_pairs.head(5))
print(papers.cleaning)
