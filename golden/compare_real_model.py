"""Holds `conform forward` to transformers on a real model: token ids, logits and 32 greedy tokens.

Usage: compare_real_model.py CONFORM CHECKPOINT_FOLDER CONVERTED_FILE...
Each file must hold the checkpoint's weights unquantised. Exits with 1 if any disagrees.
"""

import json
import subprocess
import sys
import tempfile

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPT = "In 1969, Apollo 11's crew flew 384,400 km.\nThe café's owner said: \"We watched it on"
NEW_TOKENS = 32
TOLERANCE = 0.002  # of the logits' root mean square


def main(conform: str, folder: str, *files: str) -> int:
    torch.set_grad_enabled(False)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = AutoTokenizer.from_pretrained(folder)(PROMPT, return_tensors="pt").input_ids
    expected = model(tokens).logits[0].numpy()
    greedy = model.generate(tokens, max_new_tokens=NEW_TOKENS, do_sample=False, repetition_penalty=1.0)
    rms, agrees = float(np.sqrt(np.mean(expected**2))), True
    for file in files:
        for engine in ("reference", "fast"):
            with tempfile.NamedTemporaryFile(suffix=".npy") as out:
                options = ["--engine", engine, "--generate", str(NEW_TOKENS), "--json", "-o", out.name]
                result = json.loads(
                    subprocess.check_output([conform, "forward", file, "--prompt", PROMPT, *options])
                )
                ids, added = result["tokens"], result["generated"]["ids"]
                gap = (
                    float(np.abs(np.load(out.name) - expected).max()) if ids == tokens[0].tolist() else np.inf
                )
            same = ids + added == greedy[0].tolist()
            print(
                f"{file}, {engine}: logits within {gap:.2g} (RMS {rms:.2f}); {len(ids)} + {len(added)} ids agree: {same}"
            )
            agrees &= same and gap <= TOLERANCE * rms
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
