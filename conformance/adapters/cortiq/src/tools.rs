//! The writers and signatures, which are in the cortiq program and in no library.

use crate::protocol::{missing, reject, Answer, Operation, Refusal, Request};
use serde_json::json;
use std::fs;
use std::process::Command;

pub const OPERATIONS: [Operation; 7] = [
    ("convert", convert),
    ("apply", apply),
    ("export_skill", export_skill),
    ("compact", compact),
    ("expert_defrag", expert_defrag),
    ("sign", sign),
    ("verify_signature", verify_signature),
];

fn run(request: &Request, words: &[&str]) -> Answer {
    let cli = request.cli.ok_or_else(|| missing("--cli"))?;
    let output = Command::new(cli).args(words).output()?;
    let message = String::from_utf8_lossy(&output.stderr).trim().to_string();
    match output.status.code() {
        Some(0) => Ok(json!({})),
        Some(1) => Err(reject(message)),
        _ => Err(Refusal::Error(format!("{}: {message}", output.status))),
    }
}

/// Runs `cortiq WORDS... FILE OPTIONS... --output OUT`.
fn write(request: &Request, words: &[&str], options: &[&str]) -> Answer {
    let (file, out) = (request.text("file")?, request.text("out")?);
    run(
        request,
        &[words, &[file], options, &["--output", out]].concat(),
    )
}

fn convert(request: &Request) -> Answer {
    let quant = match request.text("dtype")? {
        // What the program calls vbit is written as vbit_ro.
        "vbit_ro" => "vbit",
        dtype @ ("vbit" | "f32" | "bf16") => {
            return Err(Refusal::Unsupported(format!("cortiq writes no {dtype}")))
        }
        dtype => dtype,
    };
    if request.text("source_format")? == "gguf" {
        return write(request, &["import-gguf"], &["--quant", quant]);
    }
    let (folder, out) = (request.text("folder")?, request.text("out")?);
    run(
        request,
        &[
            "convert", "--model", folder, "--quant", quant, "--output", out,
        ],
    )
}

fn apply(request: &Request) -> Answer {
    write(request, &["skill", "apply", request.text("base")?], &[])
}

fn export_skill(request: &Request) -> Answer {
    let (base, id) = (request.text("base")?, request.text("skill")?);
    write(request, &["skill", "export"], &["--base", base, "--id", id])
}

fn compact(request: &Request) -> Answer {
    write(request, &["compact"], &[])
}

fn expert_defrag(request: &Request) -> Answer {
    let (counts, cover) = (request.text("counts")?, request.body["cover"].to_string());
    write(
        request,
        &["moe-defrag"],
        &["--stats", counts, "--cover", &cover],
    )
}

/// The program puts the signature beside the model, so it is given a copy.
fn sign(request: &Request) -> Answer {
    let out = request.text("out")?;
    let copy = format!("{out}.cmf");
    fs::copy(request.text("file")?, &copy)?;
    let answer = run(request, &["sign", &copy, "--key", request.text("key")?])?;
    fs::rename(format!("{copy}.sig"), out)?;
    Ok(answer)
}

fn verify_signature(request: &Request) -> Answer {
    run(request, &["verify", request.text("file")?])
}
