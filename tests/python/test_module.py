"""The installed module, against the installed command and against what transformers and cortiq wrote."""

import gc
import gzip
import json
import multiprocessing
import os
import pickle
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import conform
import numpy as np
import pytest

WRITERS = Path(__file__).parents[2] / "corpus/writers"
IDS = json.loads((WRITERS / "manifest.json").read_text())["ids"]
LOGITS = np.fromfile(WRITERS / "logits.f32", "<f4").reshape(len(IDS), -1)


def command(*words):
    return subprocess.run(["conform", *words], capture_output=True, text=True).stdout


def source_tensors():
    data = (WRITERS / "llama/model.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            raw = data[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]]
            if entry["dtype"] == "BF16":
                values = (np.frombuffer(raw, "<u2").astype("<u4") << 16).view("<f4")
            else:
                values = np.frombuffer(raw, {"F32": "<f4", "F16": "<f2"}[entry["dtype"]])
            yield name, values.reshape(entry["shape"])


def cortiqs(folder, dtype):
    path = folder / f"{dtype}.cmf"
    path.write_bytes(gzip.decompress((WRITERS / f"llama-{dtype}.cmf.gz").read_bytes()))
    return path


def converted(path, *options):
    command("convert", WRITERS / "llama", "-o", path, *options)
    return path


def case(folder, name):
    command("export", "--only", name, folder / "export")
    return next(folder.glob("export/cases/*/model.*"))


@pytest.fixture
def path(tmp_path):
    return cortiqs(tmp_path, "f16")


def test_the_command_is_the_program_itself():
    assert Path(shutil.which("conform")).read_bytes()[:4] == b"\x7fELF"
    assert command("--version") == f"conform {conform.__version__}\n"


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_the_logits_are_those_of_transformers(path, engine):
    logits = conform.open(path).forward(np.array(IDS), engine=engine)
    assert logits.dtype == np.float32
    np.testing.assert_allclose(logits, LOGITS, atol=2e-4 * np.abs(LOGITS).max())


def test_the_tensors_are_those_of_the_source(tmp_path):
    tensors = conform.open(converted(tmp_path / "m.cmf", "--dtype", "f32")).tensors
    source = dict(source_tensors())
    assert sorted(tensors) == sorted(source)
    for name, values in source.items():
        np.testing.assert_array_equal(tensors[name], values)
    assert "absent" not in tensors and tensors.get("absent") is None


@pytest.mark.parametrize("name", ["p64/forward/plain", "cmf/forward/plain"])
def test_shapes_and_values_are_those_of_dump(tmp_path, name):
    path = case(tmp_path, name)
    for tensor, values in conform.open(path).tensors.items():
        command("dump", path, tensor, "-o", tmp_path / "t.npy")
        assert np.array_equal(values, np.load(tmp_path / "t.npy"))


def test_a_view_outlives_its_model_and_then_frees_the_file(tmp_path):
    path = converted(tmp_path / "m.cmf", "--dtype", "f32")
    os.truncate(path, 1 << 20)  # a small file is read, and not mapped
    name, expected = next(source_tensors())
    with conform.open(path) as model:
        row = model.tensors[name][1:]
        assert np.shares_memory(row, model.tensors.stored(name).data) and not row.flags.writeable
    for use in (lambda m: m.tensors[name], lambda m: m.forward([1]), lambda m: m.tokenize("a")):
        with pytest.raises(conform.UsageError, match="closed"):
            use(model)
    del model
    gc.collect()
    np.testing.assert_array_equal(row, expected[1:])
    assert str(path) in Path("/proc/self/maps").read_text()
    del row
    assert str(path) not in Path("/proc/self/maps").read_text()


def test_metadata_holds_the_settings(path):
    config = json.loads((WRITERS / "llama/config.json").read_text())
    model = conform.open(path)
    assert model.format == model.metadata["format"] == "cmf"
    assert model.metadata["arch"]["hidden_size"] == config["hidden_size"]


@pytest.mark.parametrize("text", ["", "read the tensor, then</s>"])
def test_tokens_are_those_of_the_command(path, tmp_path, text):
    (tmp_path / "text").write_bytes(text.encode())
    model = conform.open(path)
    ids = model.tokenize(text)
    assert ids == json.loads(command("tokenize", path, "--from", tmp_path / "text", "--json"))["ids"]
    assert model.detokenize(ids) == text


def test_a_verdict_is_that_of_the_command(path):
    assert conform.check(path).ok is True
    assert conform.check(path, source=WRITERS / "llama")
    path.write_bytes(path.read_bytes()[:-100])
    verdict = conform.check(path)
    assert not verdict and verdict.ok is False and verdict.result == "fail"
    assert verdict.json == json.loads(command("check", "--json", path))["files"][0]
    assert verdict.findings[0].severity == "error" and verdict.diagnoses[0].remedy
    assert pickle.loads(pickle.dumps(verdict)).findings == verdict.findings
    with pytest.raises(conform.InvalidError) as raised:
        conform.open(path)
    assert raised.value.clause == verdict.findings[0].clause


def test_a_path_need_not_be_utf8(path):
    odd = path.rename(path.with_name(os.fsdecode(b"caf\xe9.cmf")))
    assert conform.check(odd).path == str(odd)
    assert conform.open(os.fsencode(odd)).metadata["format"] == "cmf"


def test_a_guess_is_a_warning(tmp_path):
    with pytest.warns(conform.AssumptionWarning):
        conform.open(case(tmp_path, "p64/forward/plain")).forward([1])


def test_mistakes_raise_what_python_programmers_expect(path, tmp_path):
    model = conform.open(path)
    os.mkfifo(tmp_path / "fifo")
    for exception, says, mistake in [
        (FileNotFoundError, "absent", lambda: conform.check("absent")),
        (OSError, "folder", lambda: conform.open(tmp_path)),
        (OSError, "pipe", lambda: conform.check(tmp_path / "fifo")),
        (TypeError, "PathLike", lambda: conform.open(None)),
        (ValueError, "null", lambda: conform.open(f"{path}\0")),
        (ValueError, "no tokens", lambda: model.forward([])),
        (ValueError, "out of range", lambda: model.forward([LOGITS.shape[1]])),
        (ValueError, "negative", lambda: model.forward([-1])),
        (ValueError, "too large", lambda: model.forward([2**32 + 1])),
        (ValueError, "engine", lambda: model.forward([1], engine="slow")),
        (ValueError, "absent", lambda: model.forward([1], skill="absent")),
        (ValueError, "not the id", lambda: model.detokenize([10**6])),
        (TypeError, "tokenize", lambda: model.forward("text")),
        (TypeError, "flat", lambda: model.forward([[1, 2]])),
        (TypeError, "integers", lambda: model.forward([1.5])),
        (KeyError, "absent", lambda: model.tensors["absent"]),
    ]:
        with pytest.raises(exception, match=says):
            mistake()


def test_threads_may_share_a_model(tmp_path):
    model = conform.open(cortiqs(tmp_path, "q4"))

    def work(number):
        return model.forward(model.tokenize(f"The number {number}")).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(32))) == [work(number) for number in range(32)]


def long_logits(path):
    return conform.open(path).forward(IDS * 20, threads=2)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_threads(path):
    expected = long_logits(path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(long_logits, [path]).get(timeout=60), expected)
