//! What cortiq-core does by itself.

use crate::protocol::{reject, Answer, Operation, Refusal, Request};
use cortiq_core::{quant::dequant_tensor, CmfModel, TensorDtype, TensorEntry};
use serde_json::json;
use std::time::{Duration, Instant};

pub const OPERATIONS: [Operation; 6] = [
    ("open", open),
    ("verify", verify),
    ("open_set", open_set),
    ("list", list),
    ("dequantize", dequantize),
    ("time_dequantize", time_dequantize),
];

fn open_alone(request: &Request) -> Result<CmfModel, Refusal> {
    Ok(CmfModel::open(request.text("file")?)?)
}

fn open(request: &Request) -> Answer {
    open_alone(request).map(|_| json!({}))
}

fn verify(request: &Request) -> Answer {
    match open_alone(request)?.verify().first() {
        Some(problem) => Err(reject(problem)),
        None => Ok(json!({})),
    }
}

fn open_set(request: &Request) -> Answer {
    let model = CmfModel::open_sharded(request.text("file")?)?;
    Ok(json!({"tensor_count": model.tensors.len()}))
}

fn list(request: &Request) -> Answer {
    let describe =
        |t: &TensorEntry| json!({"name": t.name, "dtype": t.dtype.id(), "shape": t.shape});
    let tensors: Vec<_> = open_alone(request)?.tensors.iter().map(describe).collect();
    Ok(json!({"tensors": tensors}))
}

fn find<'a>(model: &'a CmfModel, request: &Request) -> Result<&'a TensorEntry, Refusal> {
    let entry = model.tensor(request.text("tensor")?);
    match entry.ok_or_else(|| reject("no such tensor"))? {
        entry if entry.dtype == TensorDtype::U8 => {
            Err(Refusal::Unsupported("u8 is read as bytes".into()))
        }
        entry => Ok(entry),
    }
}

fn dequantize(request: &Request) -> Answer {
    let model = open_alone(request)?;
    let entry = find(&model, request)?;
    // The buffer is this adapter's, so a shape that is too large for it must not count as cortiq's crash.
    if entry.n_elems() > 1 << 28 {
        return Err(reject("the adapter decodes at most 2^28 elements"));
    }
    let mut values = vec![0.0; entry.n_elems()];
    dequant_tensor(entry, model.entry_bytes(entry), &mut values).map_err(reject)?;
    request.write_floats(&values)
}

/// For benchmarks, not cases: the best time of many decodings of one tensor into one buffer.
fn time_dequantize(request: &Request) -> Answer {
    let model = open_alone(request)?;
    let entry = find(&model, request)?;
    let mut values = vec![0.0; entry.n_elems()];
    let (begun, mut best) = (Instant::now(), Duration::MAX);
    while begun.elapsed() < Duration::from_millis(100) {
        let start = Instant::now();
        dequant_tensor(entry, model.entry_bytes(entry), &mut values).map_err(reject)?;
        std::hint::black_box(&mut values);
        best = best.min(start.elapsed());
    }
    Ok(json!({"elements": values.len(), "seconds": best.as_secs_f64()}))
}
