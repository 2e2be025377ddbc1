"""Hold the forecast to the labels that arrived later.

Decisions travel as one frame, the oldest first, with the columns `key` (the id's hash), `day`
(since 1970), `period`, `version`, `score`, `flag`, `weight` and perhaps `segment`. Joining adds
`mature`, `label`, which is NaN where it is unknown, and `label_segment` where only the labels
have a segment. Where `select` drew rows to measure by, there are `chance` and `drawn` too.
"""
