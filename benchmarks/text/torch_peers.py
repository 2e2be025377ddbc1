"""SetFit's F1 and sentence-transformers' speed, in an environment that has both.

python -m benchmarks.text.torch_peers TABLES setfit|speed NAME...
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.accuracy.cells import fscore
from benchmarks.text.cells import ENCODER, text_cell, text_column, text_tables

STEPS, TIMED_TEXTS = 100, 500


def setfit(name: str, table: pd.DataFrame) -> str:
    """Its cut is also given at its best in hindsight, which no tuner could beat."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    cell, text = text_cell(name, table, 500, 0), text_column(table)
    model = SetFitModel.from_pretrained(f"sentence-transformers/{ENCODER}")
    rows = Dataset.from_dict({"text": cell.X[text].fillna("").tolist(), "label": cell.y.tolist()})
    with TemporaryDirectory() as folder:
        given = TrainingArguments(folder, max_steps=STEPS, save_strategy="no", report_to="none")
        Trainer(model=model, args=given, train_dataset=rows).train()
    scores = np.asarray(model.predict_proba(cell.pool[text].fillna("").tolist()))[:, 1]
    best = max(
        fscore(cell.truth, scores >= cut) for cut in np.quantile(scores, np.linspace(0, 1, 500))
    )
    return f"F1 {fscore(cell.truth, scores > 0.5):.3f}, and {best:.3f} at the best cut"


def speed(_: str, table: pd.DataFrame) -> str:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(f"sentence-transformers/{ENCODER}", device="cpu")
    model.max_seq_length = 128
    texts = table[text_column(table)].dropna().unique()[:TIMED_TEXTS].tolist()
    model.encode(texts[:32])
    started = time.process_time()
    model.encode(texts)
    return f"{len(texts) / (time.process_time() - started):.0f}"


def main() -> None:
    import torch

    torch.set_num_threads(1)
    folder, what, *names = sys.argv[1:]
    for name, table in text_tables(Path(folder), names):
        print(name, {"setfit": setfit, "speed": speed}[what](name, table), flush=True)


if __name__ == "__main__":
    main()
