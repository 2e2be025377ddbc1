"""Find an encoder's files, in a folder or on the Hugging Face hub.

This is the one place where the mathematics reads a file: the estimator takes an encoder's name.
"""

import json
import re
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from fbetacut.core.base.extras import require
from fbetacut.core.text.encoder import Encoder
from fbetacut.errors import InputError

# The quickest first.
_WEIGHTS = ("model_quantized.onnx", "model_quint8_avx2.onnx", "model.onnx")
_OTHER = "Choose a model with ONNX weights, such as Xenova/all-MiniLM-L6-v2."
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def load_encoder(name: str) -> Encoder:
    require("onnxruntime", "text", "A text encoder")
    if (folder := Path(name).expanduser()).is_dir():
        return _load(
            folder.name, lambda file: _in_folder(folder / file), f"The folder {name}", _OTHER
        )
    if not _HUB_NAME.fullmatch(name):
        raise InputError(
            f"The text encoder {name!r} is no folder, and no name on the Hugging Face hub such as "
            "Xenova/all-MiniLM-L6-v2. Check text_encoder."
        )
    return _from_hub(name)


@lru_cache(maxsize=1)
def _from_hub(name: str) -> Encoder:
    remedy = "Check its name and the network, or download it elsewhere and name its folder."
    return _load(name, partial(_on_hub, name), f"The hub's model {name!r}", remedy)


def _load(name: str, find: Callable[[str], Path | None], where: str, remedy: str) -> Encoder:
    if (tokenizer := find("tokenizer.json")) is None:
        raise InputError(f"{where} gives no tokenizer.json for a text encoder. {remedy}")
    places = (f"{within}{file}" for file in _WEIGHTS for within in ("onnx/", ""))
    if (weights := next(filter(None, map(find, places)), None)) is None:
        raise InputError(f"{where} gives no onnx/model.onnx for a text encoder. {_OTHER}")
    pooling = find("1_Pooling/config.json")
    takes_first = bool(pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token"))
    (encoder := Encoder(name, weights.read_bytes(), tokenizer.read_bytes(), takes_first)).check()
    return encoder


def _in_folder(file: Path) -> Path | None:
    return file if file.is_file() else None


def _on_hub(name: str, file: str) -> Path | None:
    """Without a network, the hub's client gives what it has downloaded before."""
    hub = require("huggingface_hub", "text", "A text encoder from the hub")
    try:
        return Path(hub.hf_hub_download(name, file))
    except (OSError, ValueError, hub.errors.EntryNotFoundError):
        return None
