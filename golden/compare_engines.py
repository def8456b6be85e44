"""Measures both engines of `conform forward` against transformers in f64, on each file's own weights.

Usage: compare_engines.py CONFORM CHECKPOINT_FOLDER CMF_FILE...
The checkpoint is a Llama with plain RoPE, and the files are conversions of it, in any dtype. Errors are
shares of the logits' root mean square. Exits with 1 unless the reference is the nearer on every prompt.
"""

import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.models.llama import modeling_llama

ORDINARY = [
    "Hi",
    "it in new",
    "import numpy as np",
    "def fib(n):\n    if n < 2:\n        return n\n",
    "Once upon a time there was a little girl who lived in the woods.",
]
REPEATED = [" ".join([word] * 12) for word in ("no", "the", "hello")]


def normalise(self: Any, x: torch.Tensor) -> Any:
    return self.weight * x / torch.sqrt(x.pow(2).mean(-1, keepdim=True) + self.variance_epsilon)


def turns(self: Any, _: torch.Tensor, position_ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    pairs = len(self.inv_freq)
    exponents = -torch.arange(pairs, dtype=torch.float64) / pairs
    angles = (position_ids[..., None] * self.config.rope_parameters["rope_theta"] ** exponents).repeat(
        1, 1, 2
    )
    return angles.cos(), angles.sin()


def array_from(*command: str) -> torch.Tensor:
    with tempfile.NamedTemporaryFile(suffix=".npy") as out:
        subprocess.run([*command, "-o", out.name], check=True, stdout=subprocess.DEVNULL)
        return torch.from_numpy(np.load(out.name)).double()


def main(conform: str, folder: str, *files: str) -> int:
    # Whatever the model's dtype, transformers does these two steps, and eager attention's softmax, in f32.
    modeling_llama.LlamaRMSNorm.forward = normalise
    modeling_llama.LlamaRotaryEmbedding.forward = turns
    torch.set_grad_enabled(False)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float64, attn_implementation="sdpa")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    is_nearer = True
    for file in files:
        for name, weight in model.named_parameters():
            weight.copy_(array_from(conform, "dump", file, name))
        for prompt in ORDINARY + REPEATED:
            tokens = tokenizer(prompt).input_ids
            expected = model(torch.tensor([tokens])).logits[0]
            command = [conform, "forward", file, "--tokens", ",".join(map(str, tokens)), "--engine"]
            reference, fast = (
                float((array_from(*command, engine) - expected).abs().max() / expected.pow(2).mean().sqrt())
                for engine in ("reference", "fast")
            )
            print(
                f"{file}, {prompt[:20]!r}: worst logit {reference:.5%} reference, {fast:.5%} fast", flush=True
            )
            is_nearer &= reference < fast
    return 0 if is_nearer else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
