# The demo: who earns over $50,000, from 4,000 labels. adult/README.md credits the data.
format: 1
model: demo
labeled: adult/labeled.csv.gz
pool: adult/pool.csv.gz
test: adult/test.csv.gz
target: income
positive: ">50K"
id: person
