"""The two counters that a thread's kernels share with the rest of a search."""

WORK = 0
"""The multiplications done so far, by which a search takes turns."""

STOP = 1
"""A flag that any thread may raise, at which the kernels return."""
