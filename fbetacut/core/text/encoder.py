"""A sentence encoder on ONNX Runtime, whose weights are part of every model that uses it."""

import hashlib
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fbetacut.core.base.arrays import Texts
from fbetacut.core.base.extras import require
from fbetacut.core.base.threads import thread_count
from fbetacut.core.text import vector_cache
from fbetacut.errors import InputError

MOST_TOKENS = 128
_TEXTS_A_STEP = 256
Vectors = NDArray[np.float32]


@dataclass(frozen=True, repr=False, eq=False)
class Encoder:
    """A text's vector is the mean of its tokens', or with `takes_first` the first token's."""

    name: str
    weights: bytes
    tokenizer: bytes
    takes_first: bool = False

    def __repr__(self) -> str:
        return self.fingerprint

    def __call__(
        self, texts: Texts, reduce: Callable[[Vectors], np.ndarray] = np.asarray
    ) -> np.ndarray:
        """Vectors of length 1, and zeros for a gap. One that was made before is looked up.

        `reduce` is given a few at a time, so that all of them never have to be held.
        """
        positions, distinct = pd.factorize(texts)
        cache, found = vector_cache.current(), []
        advance = cache.watch()
        with ThreadPoolExecutor(thread_count()) as threads:
            for start in range(0, len(distinct), _TEXTS_A_STEP):
                step = {self._key(text): text for text in distinct[start : start + _TEXTS_A_STEP]}
                new = step.keys() - (known := cache.get([*step])).keys()
                if new:
                    made = dict(
                        zip(new, threads.map(self._vector, [step[key] for key in new]), strict=True)
                    )
                    cache.put(made)
                    known |= made
                vectors = np.frombuffer(b"".join(known[key] for key in step), "<f2")
                found.append(reduce(vectors.reshape(len(step), -1).astype(np.float32)))
                advance(len(step), (start + len(step)) / len(distinct), len(step) - len(new))
        return np.concatenate(found)[positions]

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(f"{self.fingerprint}{text}".encode()).digest()[:16]

    def check(self) -> None:
        """Before the fit. ONNX Runtime's errors have no common class."""
        try:
            self._vector("a trial")
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The text encoder {self.name!r} cannot be run ({str(error)[:200]}). Choose a "
                "sentence encoder whose weights are one ONNX file."
            ) from None

    def _vector(self, text: str) -> bytes:
        """One text a call. Quantised weights scale a whole batch alike, so there a text's vector
        would depend on the others, for about a tenth more speed.
        """
        ids = np.array([self._tokens.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        session, inputs, output = self._session
        [[states]] = session.run([output], {name: given[name] for name in inputs})
        vector = states if states.ndim == 1 else states[0] if self.takes_first else states.mean(0)
        return bytes((bool(text) * vector / np.linalg.norm(vector)).astype("<f2").tobytes())

    @cached_property
    def fingerprint(self) -> str:
        """Of all that its vectors depend on."""
        recipe = repr((self.takes_first, MOST_TOKENS)).encode()
        return hashlib.sha256(b"".join([self.weights, self.tokenizer, recipe])).hexdigest()

    @cached_property
    def _session(self) -> tuple[Any, list[str], str]:
        runtime = require("onnxruntime", "text", "A text encoder")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        session = runtime.InferenceSession(self.weights, options, ["CPUExecutionProvider"])
        outputs = [each.name for each in session.get_outputs()]
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        return session, [each.name for each in session.get_inputs()], output

    @cached_property
    def _tokens(self) -> Any:
        cut = {
            "max_length": MOST_TOKENS,
            "strategy": "LongestFirst",
            "stride": 0,
            "direction": "Right",
        }
        settings = json.loads(self.tokenizer) | {"padding": None, "truncation": cut}
        tokens = require("tokenizers", "text", "A text encoder").Tokenizer.from_str(
            json.dumps(settings)
        )
        return tokens.compile() if hasattr(tokens, "compile") else tokens  # from version 1 on
