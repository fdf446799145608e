//! Writes the JSON Schemas and the reference page. With `--check` it only reports stale ones.

mod reference;

use std::{fs, path::Path, process::ExitCode};

use chatpipe_schema::{
    InitializeRequest, InitializeResponse, InjectRequest, InjectResponse, RpcError, control,
};
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

fn main() -> ExitCode {
    let check = std::env::args().any(|argument| argument == "--check");
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let wire = wire_schema();
    let mut code = ExitCode::SUCCESS;
    for (name, content) in [
        ("schema/json/wire.schema.json", format!("{wire:#}\n")),
        ("schema/json/control.schema.json", format!("{:#}\n", control_schema())),
        ("docs/wire-reference.md", reference::page(&wire)),
    ] {
        let path = root.join(name);
        if !check {
            fs::write(path, content).expect("the checkout is writable");
        } else if fs::read_to_string(path).ok() != Some(content) {
            eprintln!("{name} is stale. Run `cargo xtask generate`.");
            code = ExitCode::FAILURE;
        }
    }
    code
}

fn wire_schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let frames = [
        request::<InitializeRequest>(&mut generator, "initialize"),
        request::<InjectRequest>(&mut generator, "inject"),
        response::<InitializeResponse>(&mut generator, "result"),
        response::<InjectResponse>(&mut generator, "result"),
        response::<RpcError>(&mut generator, "error"),
    ];
    document(generator, "One line on a chatpipe pipe, in either direction", &frames)
}

fn control_schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let types = [
        generator.subschema_for::<control::Request>(),
        generator.subschema_for::<control::Notification>(),
        generator.subschema_for::<control::ChatList>(),
        generator.subschema_for::<control::Credential>(),
        generator.subschema_for::<control::Suggestion>(),
        generator.subschema_for::<control::StoredChat>(),
    ];
    document(generator, "What passes over the control protocol", &types.map(Value::from))
}

fn request<Params: JsonSchema>(generator: &mut SchemaGenerator, method: &str) -> Value {
    json!({
        "type": "object",
        "required": ["jsonrpc", "id", "method", "params"],
        "properties": {
            "jsonrpc": { "const": "2.0" },
            "id": { "type": ["string", "number"] },
            "method": { "const": method },
            "params": generator.subschema_for::<Params>(),
        },
    })
}

fn response<Body: JsonSchema>(generator: &mut SchemaGenerator, member: &str) -> Value {
    json!({
        "type": "object",
        "required": ["jsonrpc", "id", member],
        "additionalProperties": false,
        "properties": {
            "jsonrpc": { "const": "2.0" },
            "id": { "type": ["string", "number", "null"] },
            member: generator.subschema_for::<Body>(),
        },
    })
}

fn document(mut generator: SchemaGenerator, description: &str, any_of: &[Value]) -> Value {
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": description,
        "anyOf": any_of,
        "$defs": generator.take_definitions(true),
    })
}
