"""Turn free text into numbers: counts of words, and the vectors of a sentence encoder."""
