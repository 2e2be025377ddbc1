"""Compare a candidate with the champion."""
