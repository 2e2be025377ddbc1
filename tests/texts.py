"""Made-up messages, of which the words alone tell the class."""

import numpy as np
import pandas as pd

RUDE = ["idiot", "moron", "stupid", "loser", "pathetic", "worthless"]
_SYLLABLES = [a + b for a in "bdfgklmnprstv" for b in "aeiou"]
_PLAIN = ["".join(each) for each in np.random.default_rng(0).choice(_SYLLABLES, (400, 3))]


def messages(rows, seed=0, first_id=0, rude=RUDE, noise=0.02):
    random = np.random.default_rng(seed)
    is_rude, texts = random.random(rows) < 0.15, []
    for own in is_rude:
        words = [*random.choice(_PLAIN, random.integers(6, 14))]
        words[random.integers(len(words))] = random.choice(rude if own else _PLAIN)
        texts.append(" ".join(words))
    ids, labels = np.arange(first_id, first_id + rows), is_rude ^ (random.random(rows) < noise)
    return pd.DataFrame({"id": [f"m{n}" for n in ids], "message": texts, "abuse": labels * 1})
