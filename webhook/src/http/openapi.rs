//! The API's description, from the types that it reads and writes.

use kuberein_decision::Answer;
use kuberein_decision::approval::Progress;
use kuberein_engine::Proposal;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

const PROBLEMS: [(&str, &str); 6] = [
    ("400", "The body is not JSON, has a duplicate key, or nests more than 64 deep"),
    ("401", "There is no valid ServiceAccount token for the audience `kuberein`"),
    ("413", "The body is larger than 1 MiB, or 4 MiB with a result"),
    ("422", "The body is not a proposal"),
    (
        "429",
        "The caller has too many requests under way, tokens waiting to be checked, or approvals pending",
    ),
    ("503", "There is no policy that is safe to decide with, or the API server can't be reached"),
];

pub fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let proposal = settings.clone().for_deserialize().into_generator().subschema_for::<Proposal>();
    let mut written = settings.for_serialize().into_generator();
    let (answer, progress) =
        (written.subschema_for::<Answer<'_>>(), written.subschema_for::<Progress>());
    let schema = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let response = |description: &str, media: &str, name: &str| json!({"description": description, "content": {media: {"schema": schema(name)}}});

    let mut responses = Map::new();
    responses.insert("200".into(), response("The action is decided", "application/json", "Answer"));
    responses
        .insert("202".into(), response("The action needs approval", "application/json", "Answer"));
    responses.extend(PROBLEMS.map(|(status, when)| {
        (status.to_owned(), response(when, "application/problem+json", "Problem"))
    }));
    let wrapped = json!({"type": "object", "required": ["proposal"], "additionalProperties": false, "properties": {"proposal": schema("Proposal")}});
    let with_result = json!({"type": "object", "required": ["proposal", "result"], "additionalProperties": false, "properties": {"proposal": schema("Proposal"), "result": {}}});
    let text = json!({"type": "string"});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Kuberein", "version": env!("CARGO_PKG_VERSION")},
        "paths": {"/v1/proposals": {"post": {
            "operationId": "propose",
            "summary": "Ask whether an action may go ahead",
            "security": [{"serviceAccountToken": []}],
            "requestBody": {"required": true, "content": {"application/json": {"schema": {"oneOf": [schema("Proposal"), wrapped]}}}},
            "responses": responses,
        }}, "/v1/results": {"post": {
            "operationId": "checkResult",
            "summary": "Ask whether what an action returned may be shown to the model",
            "security": [{"serviceAccountToken": []}],
            "requestBody": {"required": true, "content": {"application/json": {"schema": with_result}}},
            "responses": responses.iter().filter(|(status, _)| *status != "202").map(|(status, it)| (status, it.clone())).collect::<Value>(),
        }}, "/v1/approvals/{id}": {"get": {
            "operationId": "poll",
            "summary": "Wait until a request for approval is no longer pending",
            "security": [{"serviceAccountToken": []}],
            "parameters": [
                {"name": "id", "in": "path", "required": true, "schema": text},
                {"name": "wait", "in": "query", "description": "Such as 30s; 60s at most", "schema": text},
            ],
            "responses": {
                "200": response("Where the request stands", "application/json", "Progress"),
                "404": response("This caller has no such request", "application/problem+json", "Problem"),
            },
        }}},
        "components": {
            "securitySchemes": {"serviceAccountToken": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
            "schemas": {
                "Proposal": proposal,
                "Answer": answer,
                "Progress": progress,
                "Problem": {"type": "object", "properties": {"type": text, "title": text, "status": {"type": "integer"}, "detail": text}},
            },
        },
    })
}
