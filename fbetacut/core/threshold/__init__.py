"""Step two: solve θ̂ within a team's limits, and forecast what it will give."""
