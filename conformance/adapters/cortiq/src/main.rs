//! Speaks conform's adapter protocol (docs/protocol.md) for the Cortiq crates.

mod container;
#[cfg(feature = "engine")]
mod engine;
mod protocol;
mod tools;

use protocol::{Answer, Operation, Refusal, Request};
use serde_json::{json, Value};
use std::io::{self, BufRead, Write};
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::process::ExitCode;

const USAGE: &str = "usage: conform-cortiq-adapter [--exact] [--cli PATH]
  --exact     keep activations in f32; by default, Cortiq rounds them to int8
  --cli PATH  also offer the writing operations, by running this cortiq program";

#[derive(Default)]
struct Options {
    exact: bool,
    cli: Option<String>,
}

fn parse_options() -> Option<Options> {
    let mut options = Options::default();
    let mut words = std::env::args().skip(1);
    while let Some(word) = words.next() {
        match word.as_str() {
            "--exact" => options.exact = true,
            "--cli" => options.cli = Some(words.next()?),
            _ => return None,
        }
    }
    Some(options)
}

fn operations(options: &Options) -> Vec<Operation> {
    let mut all = container::OPERATIONS.to_vec();
    #[cfg(feature = "engine")]
    all.extend(engine::OPERATIONS);
    if options.cli.is_some() {
        all.extend(tools::OPERATIONS);
    }
    all
}

/// Cargo tells a crate nothing of its dependencies' versions, but its lock file does.
fn cortiq_version() -> Option<&'static str> {
    let (_, rest) =
        include_str!("../Cargo.lock").split_once("name = \"cortiq-core\"\nversion = \"")?;
    rest.split('"').next()
}

fn hello(options: &Options) -> Value {
    let names: Vec<_> = operations(options).iter().map(|(name, _)| *name).collect();
    json!({
        "name": if options.exact { "cortiq (exact)" } else { "cortiq" },
        "version": cortiq_version(),
        "formats": ["cmf"],
        "ops": names,
        "arithmetic": if options.exact { "f32" } else { "int8" },
    })
}

fn answer(options: &Options, request: &Request) -> Answer {
    let op = request.text("op")?;
    if op == "hello" {
        return Ok(hello(options));
    }
    let (_, serve) = operations(options)
        .into_iter()
        .find(|(name, _)| *name == op)
        .ok_or_else(|| Refusal::Unsupported(format!("no operation {op}")))?;
    catch_unwind(AssertUnwindSafe(|| serve(request))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(Refusal::Error(format!("panic: {}", text.unwrap_or("?"))))
    })
}

fn serve(options: &Options) -> io::Result<()> {
    for line in io::stdin().lock().lines() {
        let request = Request {
            body: serde_json::from_str(&line?)?,
            cli: options.cli.as_deref(),
        };
        let reply = request.reply(answer(options, &request));
        writeln!(io::stdout(), "{reply}")?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let Some(options) = parse_options() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    // The CPU, one thread, and no approximate attention.
    for (name, value) in [("CMF_GPU", "0"), ("CMF_THREADS", "1"), ("CMF_O1", "off")] {
        std::env::set_var(name, value);
    }
    if options.exact {
        std::env::set_var("CMF_SDOT", "0");
    }
    if let Err(error) = serve(&options) {
        eprintln!("{error}");
        return ExitCode::from(2);
    }
    ExitCode::SUCCESS
}
