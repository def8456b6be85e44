"""Times the peers that are Python packages, each in a process of its own, and prints JSON as measure.c does.

usage: peers.py transformers FOLDER PROMPT NEW
       peers.py llama.cpp FILE.gguf PROMPT NEW
       peers.py quantise FILE.gguf TYPE OUT.gguf
       peers.py features
       peers.py gguf
"""

import ctypes
import json
import os
import re
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

THREADS = len(os.sched_getaffinity(0))


def forward_rates(
    restart: Callable[[], None], feed: Callable[[list[int]], int], prompt: int, new: int
) -> dict[str, float]:
    """feed takes tokens and gives the likeliest next. The best of three runs counts, as it does for us."""
    rates = {"prompt": 0.0, "one_token": 0.0}
    for _ in range(3):
        restart()
        start = time.perf_counter()
        token = feed([(i * 7919 + 13) % 49152 for i in range(prompt)])
        middle = time.perf_counter()
        for _ in range(new):
            token = feed([token])
        rates["one_token"] = max(rates["one_token"], new / (time.perf_counter() - middle))
        rates["prompt"] = max(rates["prompt"], prompt / (middle - start))
    return rates


def time_transformers(folder: str, prompt: str, new: str) -> dict[str, float]:
    import torch
    from transformers import AutoModelForCausalLM

    torch.set_num_threads(THREADS)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    state: dict[str, object] = {}

    def feed(tokens: list[int]) -> int:
        result = model(torch.tensor([tokens]), use_cache=True, logits_to_keep=1, **state)
        state["past_key_values"] = result.past_key_values
        return int(result.logits[0, -1].argmax())

    with torch.inference_mode():
        return forward_rates(state.clear, feed, int(prompt), int(new))


def time_llama_cpp(path: str, prompt: str, new: str) -> dict[str, float]:
    import llama_cpp as llama
    import numpy

    llama.llama_backend_init()
    model = llama.llama_model_load_from_file(path.encode(), llama.llama_model_default_params())
    settings = llama.llama_context_default_params()
    settings.n_ctx, settings.n_threads, settings.n_threads_batch = int(prompt) + int(new), THREADS, THREADS
    context = llama.llama_init_from_model(model, settings)
    vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))

    def feed(tokens: list[int]) -> int:
        ids = (llama.llama_token * len(tokens))(*tokens)
        if llama.llama_decode(context, llama.llama_batch_get_one(ids, len(tokens))) != 0:
            sys.exit("llama_decode failed")
        return int(numpy.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), (vocabulary,)).argmax())

    return forward_rates(
        lambda: llama.llama_memory_clear(llama.llama_get_memory(context), True), feed, int(prompt), int(new)
    )


def llama_cpp_features() -> dict[str, str]:
    import llama_cpp as llama

    llama.llama_backend_init()
    features = re.findall(r"(\w+) = 1", llama.llama_print_system_info().decode())
    vectors = [name for name in features if re.match("SSE|AVX|NEON|SVE", name)]
    return {"version": llama.__version__, "vectors": ", ".join(vectors)}


def quantise(path: str, kind: str, out: str) -> dict[str, float]:
    import llama_cpp as llama

    settings = llama.llama_model_quantize_default_params()
    settings.ftype = getattr(llama, f"LLAMA_FTYPE_MOSTLY_{kind}")
    if llama.llama_model_quantize(path.encode(), out.encode(), ctypes.byref(settings)) != 0:
        sys.exit("llama_model_quantize failed")
    return {}


def time_gguf() -> dict[str, float]:
    """Weights a second, for each type that the package decodes, on 64 rows of 1,024."""
    import gguf
    import numpy

    rates = {}
    for (
        name
    ) in "F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS TQ1_0 TQ2_0 MXFP4".split():
        kind = gguf.GGMLQuantizationType[name]
        shape = gguf.quant_shape_to_byte_shape((64, 1024), kind)
        data = numpy.random.default_rng(1).integers(
            0x20, 0x40, shape, numpy.uint8
        )  # every f16 in it is normal
        rates[name] = (
            64 * 1024 / min(timeit.repeat(partial(gguf.dequantize, data, kind), number=1, repeat=50))
        )
    return rates


if __name__ == "__main__":
    JOBS: dict[str, Callable[..., object]] = {
        "transformers": time_transformers,
        "llama.cpp": time_llama_cpp,
        "features": llama_cpp_features,
        "quantise": quantise,
        "gguf": time_gguf,
    }
    print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))
