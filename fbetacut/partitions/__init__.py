"""Work on a table of any size: it is cut into partitions, and a job runs on each by itself.

A job reads its partition in chunks, leaves what it makes in the run's workspace, and returns a
small tally. Nothing here knows on which thread or machine it runs.
"""
