//! What takes cortiq-engine: running a model, and its tokenizer.

use crate::protocol::{missing, reject, Answer, Operation, Refusal, Request};
use cortiq_core::{CmfModel, TaskMask};
use cortiq_engine::tokenizer::Tokenizer;
use cortiq_engine::{router, Pipeline, SamplerConfig};
use serde_json::{json, Map, Value};
use std::sync::Arc;

pub const OPERATIONS: [Operation; 6] = [
    ("forward", forward),
    ("blend", blend),
    ("route", route),
    ("generate", generate),
    ("tokenize", tokenize),
    ("chat", chat),
];

const MOST_PREFIXES: usize = 320;
const ROUTER_BIT: u32 = 1 << 10;

fn open(request: &Request) -> Result<Arc<CmfModel>, Refusal> {
    Ok(Arc::new(CmfModel::open_sharded(request.text("file")?)?))
}

fn items<T>(
    request: &Request,
    key: &str,
    read: fn(&Value) -> Option<T>,
) -> Result<Vec<T>, Refusal> {
    let array = request.body[key].as_array();
    array
        .and_then(|all| all.iter().map(read).collect())
        .ok_or_else(|| missing(key))
}

fn tokens(request: &Request) -> Result<Vec<u32>, Refusal> {
    items(request, "tokens", |id| id.as_u64()?.try_into().ok())
}

fn greedy() -> SamplerConfig {
    SamplerConfig {
        temperature: 0.0,
        repetition_penalty: 1.0,
        ..SamplerConfig::default()
    }
}

fn load(model: &Arc<CmfModel>, request: &Request) -> Result<Pipeline, Refusal> {
    let skill = request.body["skill"].as_str();
    Ok(Pipeline::from_model_with_skill(model, greedy(), skill)?)
}

fn mask<'a>(model: &'a CmfModel, request: &Request) -> Result<Option<&'a TaskMask>, Refusal> {
    let find = |task| model.masks.get(task).ok_or_else(|| reject("no such task"));
    request.body["task"].as_str().map(find).transpose()
}

/// Each prefix is run afresh, since release 0.5.63 gives only the last position's logits.
fn write_logits(model: &CmfModel, mut pipeline: Pipeline, request: &Request) -> Answer {
    let (ids, mask) = (tokens(request)?, mask(model, request)?);
    if ids.len() > MOST_PREFIXES {
        let reason = "this adapter is too slow to give every position of so long a prompt";
        return Err(Refusal::Unsupported(reason.into()));
    }
    let logits: Vec<f32> = (1..=ids.len())
        .flat_map(|length| pipeline.prefill_next_logits(&ids[..length], mask))
        .collect();
    request.write_floats(&logits)
}

fn forward(request: &Request) -> Answer {
    let model = open(request)?;
    write_logits(&model, load(&model, request)?, request)
}

/// Every routable skill, weighted by softmax(-error / temperature).
fn routed_weights(
    model: &Arc<CmfModel>,
    request: &Request,
    temperature: f32,
) -> Result<Vec<(String, f32)>, Refusal> {
    let ranked = router::route(model, &mut load(model, request)?, &tokens(request)?);
    let share = |error: f32| ((ranked[0].error - error) / temperature).exp();
    let total: f32 = ranked.iter().map(|skill| share(skill.error)).sum();
    Ok(ranked
        .iter()
        .map(|skill| (skill.id.clone(), share(skill.error) / total))
        .collect())
}

fn blend(request: &Request) -> Answer {
    let model = open(request)?;
    let weights = match request.body["temperature"].as_f64() {
        Some(temperature) => routed_weights(&model, request, temperature as f32)?,
        None => items(request, "skills", |skill| {
            Some((
                skill["id"].as_str()?.into(),
                skill["weight"].as_f64()? as f32,
            ))
        })?,
    };
    let pipeline = Pipeline::from_model_with_blend(&model, greedy(), &weights)?;
    write_logits(&model, pipeline, request)
}

#[cfg(feature = "router")]
fn decide(model: &Arc<CmfModel>, request: &Request) -> Answer {
    let options = router::RouteOptions::default();
    let mut backbone = load(model, request)?;
    let decision = router::route_request_ids(model, &mut backbone, &tokens(request)?, options);
    let scores = decision.routing.scores.iter();
    let errors: Map<_, _> = scores.map(|s| (s.id.clone(), s.error.into())).collect();
    Ok(json!({"skill": decision.skill().unwrap_or("@backbone"), "errors": errors}))
}

#[cfg(not(feature = "router"))]
fn decide(_: &Arc<CmfModel>, _: &Request) -> Answer {
    let reason = "this adapter was built without the feature `router`";
    Err(Refusal::Unsupported(reason.into()))
}

fn route(request: &Request) -> Answer {
    let model = open(request)?;
    if model.required_features & ROUTER_BIT != 0 {
        return decide(&model, request);
    }
    let ranked = router::route(&model, &mut load(&model, request)?, &tokens(request)?);
    let errors: Map<_, _> = ranked
        .iter()
        .map(|skill| (skill.id.clone(), skill.error.into()))
        .collect();
    Ok(json!({"skill": ranked.first().map(|skill| &skill.id), "errors": errors}))
}

fn generate(request: &Request) -> Answer {
    let model = open(request)?;
    let limit = request.body["max_tokens"].as_u64();
    let limit = limit.ok_or_else(|| missing("max_tokens"))? as usize;
    let result = load(&model, request)?
        .generate_from_ids(&tokens(request)?, limit, mask(&model, request)?, None)
        .map_err(reject)?;
    Ok(json!({"ids": result.token_ids}))
}

fn tokenize(request: &Request) -> Answer {
    let model = open(request)?;
    let vocab = model.vocab.as_ref().ok_or_else(|| reject("no tokenizer"))?;
    let tokenizer = Tokenizer::from_bytes(vocab).map_err(reject)?;
    Ok(json!({"ids": tokenizer.encode(request.text("text")?)}))
}

fn chat(request: &Request) -> Answer {
    if request.body["add_generation_prompt"] == false {
        let reason = "the generation prompt is always added";
        return Err(Refusal::Unsupported(reason.into()));
    }
    let messages = items(request, "messages", |message| {
        Some((
            message["role"].as_str()?.into(),
            message["content"].as_str()?.into(),
        ))
    })?;
    let tokenizer = load(&open(request)?, request)?.tokenizer.clone();
    Ok(match tokenizer.render_chat(&messages) {
        Some(text) => json!({"text": text}),
        None => json!({"ids": tokenizer.apply_chat_template(&messages)}),
    })
}
