"""Writes corpus/writers/: one small llama, as other people's software writes it.

Usage: make_corpus.py CORTIQ
Nothing of conform is used. tests/source/corpus.c holds conform to the files and to manifest.json.
"""

import gzip
import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import tokenizers
import torch
import transformers

OUT = Path(__file__).parent.parent / "corpus" / "writers"
TEXT = "the reader reads the header, then the tensors"
CMF_DTYPES = ["f16", "q8", "q8_2f", "q4", "q4t", "q4tp", "vbit"]
GGML_TYPES = ["F16", "BF16", "Q4_0", "Q5_0", "Q8_0"]


def write_tokenizer(folder: Path) -> tokenizers.Tokenizer:
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=24, special_tokens=["</s>"], show_progress=False)
    tokenizer.train_from_iterator([TEXT], trainer)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    return tokenizer


def write_model(folder: Path, vocab_size: int) -> Any:
    """Its weights are f16, so that a converter to f16 loses nothing."""
    torch.manual_seed(1)
    config = transformers.LlamaConfig(
        vocab_size=vocab_size,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=64,
        initializer_range=0.2,
        bos_token_id=None,
        eos_token_id=0,
    )
    model: Any = transformers.LlamaForCausalLM(config)
    model.half().save_pretrained(folder)
    return transformers.LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32)


def write_gguf(path: Path) -> dict[str, str]:
    """Gives, for each tensor, the SHA-256 of the f32 values that gguf itself decodes."""
    values = np.random.default_rng(1).normal(size=(3, 64)).astype(np.float32)
    writer = gguf.GGUFWriter(path, "llama")
    digests = {}
    for name in GGML_TYPES:
        dtype = gguf.GGMLQuantizationType[name]
        blocks = gguf.quants.quantize(values, dtype)
        writer.add_tensor(name, blocks, raw_dtype=dtype)
        decoded = gguf.quants.dequantize(blocks, dtype).astype("<f4")
        digests[name] = hashlib.sha256(decoded.tobytes()).hexdigest()
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return digests


def main(cortiq: str) -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    (OUT / "llama").mkdir(parents=True)
    tokenizer = write_tokenizer(OUT / "llama")
    model = write_model(OUT / "llama", tokenizer.get_vocab_size())
    ids = tokenizer.encode(TEXT).ids
    with torch.no_grad():
        model(torch.tensor([ids])).logits[0].numpy().astype("<f4").tofile(OUT / "logits.f32")

    for dtype in CMF_DTYPES:
        command = [cortiq, "convert", "--model", "llama", "--quant", dtype, "--output", f"llama-{dtype}.cmf"]
        subprocess.run(command, cwd=OUT, check=True, capture_output=True)
        # cortiq reserves 7 MB of zeros for the directory.
        path = OUT / f"llama-{dtype}.cmf"
        path.with_suffix(".cmf.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        path.unlink()
    for leftover in OUT.glob("*.manifest"):
        leftover.unlink()

    cortiq_version = subprocess.run([cortiq, "--version"], check=True, capture_output=True, text=True).stdout
    manifest = {
        "writers": [cortiq_version.strip(), f"transformers {transformers.__version__}", "gguf"],
        "text": TEXT,
        "ids": ids,
        "cmf": [f"llama-{dtype}.cmf" for dtype in CMF_DTYPES],
        "blocks.gguf": write_gguf(OUT / "blocks.gguf"),
    }
    (OUT / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
