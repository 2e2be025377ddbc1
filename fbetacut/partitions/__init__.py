"""Work on a table of any size: it is cut into partitions, and each is worked on by itself.

A `PartitionWork` gets its partition in chunks, leaves what it makes in the run's workspace, and
returns a small tally. Nothing here knows on which thread or machine it runs.
"""
