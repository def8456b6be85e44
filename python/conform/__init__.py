"""Check model files, read their tensors, tokenize, and run the forward pass. libconform does the work.

>>> conform.check("model.cmf").ok
True
>>> model = conform.open("model.cmf")
>>> logits = model.forward(model.tokenize("Hello"))
"""

from ._errors import (
    AssumptionWarning,
    Error,
    FileError,
    InvalidError,
    LimitError,
    UnsupportedError,
    UsageError,
)
from ._library import version as __version__
from ._model import Model, StoredTensor, Tensors, open
from ._verdict import Diagnosis, Finding, Verdict, check

__all__ = [
    "AssumptionWarning",
    "Diagnosis",
    "Error",
    "FileError",
    "Finding",
    "InvalidError",
    "LimitError",
    "Model",
    "StoredTensor",
    "Tensors",
    "UnsupportedError",
    "UsageError",
    "Verdict",
    "__version__",
    "check",
    "open",
]
