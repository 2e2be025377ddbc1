"""Score LightGBM's trees by table look-ups, to the same last bit as LightGBM itself.

Number a tree's leaves from left to right. A split that sends a row right rules out the leaves
on its left, and the row ends in the first leaf that no split rules out. So for each column and
each range of its values, a table holds the leaves that survive, one bit each, for every tree. A
row is scored by ANDing one line for each column, with no branch to mispredict.
"""
