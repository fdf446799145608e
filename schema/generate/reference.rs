//! Renders the wire's JSON Schema as a Markdown page.

use chatpipe_schema::ErrorKind;
use serde_json::Value;

const SECTIONS: [&str; 12] = [
    "InitializeRequest",
    "InitializeResponse",
    "Capabilities",
    "Limits",
    "InjectRequest",
    "InjectResponse",
    "Mode",
    "Wait",
    "Status",
    "Attachment",
    "RpcError",
    "ErrorData",
];

pub fn page(schema: &Value) -> String {
    assert_eq!(members(&schema["$defs"]).count(), SECTIONS.len(), "a type has no section");
    let mut page = String::from(
        "# Wire reference\n\n\
         `cargo xtask generate` writes this page and [the JSON Schema](../schema/json/wire.schema.json)\n\
         from the types in `schema/`. The method `name` takes `NameRequest` and returns `NameResponse`.\n\
         [Protocol](protocol.md) explains framing and behaviour.\n",
    );
    for name in SECTIONS {
        let definition = &schema["$defs"][name];
        page += &format!("\n## {name}\n\n{}\n\n", description(definition));
        page += &match definition["oneOf"].as_array() {
            Some(cases) => case_table(cases),
            None => field_table(definition),
        };
    }
    page += "\n## Error kinds\n\n| Code | `kind` | Meaning |\n| --- | --- | --- |\n";
    for (kind, meaning) in ErrorKind::ALL {
        page += &format!("| {} | `{}` |{meaning} |\n", kind.code(), kind.name());
    }
    page
}

fn field_table(object: &Value) -> String {
    let required = |name: &str| {
        object["required"].as_array().is_some_and(|names| names.iter().any(|each| each == name))
    };
    let mut fields: Vec<_> = members(&object["properties"]).collect();
    fields.sort_by_key(|(name, _)| !required(name));
    let mut table = String::from("| Field | Type | Meaning |\n| --- | --- | --- |\n");
    for (name, field) in fields {
        let presence = match &field["default"] {
            Value::Null if required(name) => String::new(),
            Value::Null => ", optional".to_owned(),
            default => format!(", {default} by default"),
        };
        table +=
            &format!("| `{name}` | {}{presence} | {} |\n", type_name(field), description(field));
    }
    table
}

fn case_table(cases: &[Value]) -> String {
    let mut table = String::from("| Value | Meaning |\n| --- | --- |\n");
    for case in cases {
        let mut meaning = description(case);
        let mut value = case["const"].to_string();
        if case["properties"].is_object() {
            value = format!("\"kind\": {}", case["properties"]["kind"]["const"]);
            for (name, field) in members(&case["properties"]).filter(|(name, _)| *name != "kind") {
                meaning += &format!("<br>`{name}`: {}", description(field));
            }
        }
        table += &format!("| `{value}` | {meaning} |\n");
    }
    table
}

fn type_name(schema: &Value) -> String {
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    if let Some(nullable) = schema["anyOf"].get(0) {
        return type_name(nullable);
    }
    match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
        Some("array") => format!("array of {}", type_name(&schema["items"])),
        name => name.expect("every field has a type").to_owned(),
    }
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().expect("every item is documented").replace('\n', " ")
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}
