//! Runs one model on rten, for `verdicts.py`. The inputs come on standard input, and the outputs go to standard output.

use std::error::Error;
use std::str::FromStr;

use rten::{Model, Sequence, Value};
use rten_tensor::prelude::*;
use rten_tensor::Tensor;
use serde_json::{Map, Value as Json, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let json_inputs: Map<String, Json> = serde_json::from_reader(std::io::stdin().lock())?;
    let path = std::env::args().nth(1).ok_or("give a model's path")?;
    let model = Model::load_file(path).map_err(|error| error.to_string())?;

    let mut inputs = Vec::new();
    for (name, value) in &json_inputs {
        inputs.push((model.node_id(name)?, decode(value)?.into()));
    }
    let outputs = model.run(inputs, model.output_ids(), None).map_err(|error| error.to_string())?;

    println!("{}", outputs.iter().map(encode).collect::<Result<Json>>()?);
    Ok(())
}

fn decode(value: &Json) -> Result<Value> {
    if let Some(items) = value.as_array() {
        let items: Vec<Tensor<f32>> = items.iter().map(tensor).collect::<Result<_>>()?;
        return Ok(Sequence::from(items).into());
    }

    match value["dtype"].as_str() {
        Some("float32") => Ok(tensor::<f32>(value)?.into()),
        Some("int32") => Ok(tensor::<i32>(value)?.into()),
        Some("int8") => Ok(tensor::<i8>(value)?.into()),
        Some("uint8") => Ok(tensor::<u8>(value)?.into()),
        other => Err(format!("rten has no value of the type {other:?}").into()),
    }
}

fn tensor<T: FromStr<Err: Error + 'static>>(value: &Json) -> Result<Tensor<T>> {
    let shape: Vec<usize> = serde_json::from_value(value["shape"].clone())?;
    let texts: Vec<String> = serde_json::from_value(value["items"].clone())?;
    let items: Vec<T> = texts.iter().map(|text| Ok(text.parse()?)).collect::<Result<_>>()?;
    Ok(Tensor::from_data(&shape, items))
}

fn encode(value: &Value) -> Result<Json> {
    match value {
        Value::FloatTensor(tensor) => Ok(tensor_json(tensor)),
        Value::Int32Tensor(tensor) => Ok(tensor_json(tensor)),
        Value::Int8Tensor(tensor) => Ok(tensor_json(tensor)),
        Value::UInt8Tensor(tensor) => Ok(tensor_json(tensor)),
        Value::Sequence(items) => items.iter().map(|item| encode(&item.to_owned())).collect(),
        _ => Err("an output is of an unknown kind".into()),
    }
}

fn tensor_json<T: ToString>(tensor: &Tensor<T>) -> Json {
    json!({ "shape": tensor.shape(), "items": tensor.iter().map(T::to_string).collect::<Vec<_>>() })
}
