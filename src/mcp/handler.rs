//! One handler for both eras and both transports. [ERA-1]

use std::sync::Arc;
use std::sync::atomic::Ordering;

use rmcp::ServerHandler;
use rmcp::model::*;
use rmcp::service::SubscriptionContext;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::calls::{self, Done, WireReply};
use super::connection::{Context, Handler, audit, era, from_wire, ticket};
use super::forms::Resumed;
use super::{INSTRUCTIONS_EXTENSION, skills, subscriptions};
use crate::machine::Era;
use crate::tools::dispatch::Call;
use crate::tools::reading::completion::Completing;
use crate::tools::reading::read::{PROMPT_ARGUMENTS, PROMPT_DESCRIPTION, TEMPLATES};

/// The lists change only with the program, its options, or a caller's role. [MCP-2]
const LIST_TTL_MS: u64 = 300_000;
const MAX_COMPLETIONS: usize = 100;

/// Builds rmcp's `Tool`. The schema is moved into it, since `from_wire` would build the schema a second time.
fn tool_from_wire(mut definition: Value) -> Result<Tool, ErrorData> {
    let schema = definition["inputSchema"].as_object_mut().map(std::mem::take);
    let mut tool: Tool = from_wire(definition)?;
    tool.input_schema = Arc::new(schema.unwrap_or_default());
    Ok(tool)
}

/// Refuses any cursor, since each list is one page and the server never issues one. [MCP-9]
fn refuse_cursor(page: Option<PaginatedRequestParams>) -> Result<(), ErrorData> {
    match page.and_then(|page| page.cursor).filter(|cursor| !cursor.is_empty()) {
        Some(_) => Err(ErrorData::invalid_params("That cursor is not from this server; ask without one.", None)),
        None => Ok(()),
    }
}

impl Handler {
    /// Only what works is advertised, and nothing here relies on roots, sampling or logging. [MCP-7]
    fn describe(&self) -> ServerConfig {
        let mut capabilities = json!({"tools": {}, "prompts": {}, "resources": {"subscribe": true}, "completions": {}, "extensions": {INSTRUCTIONS_EXTENSION: {}}});
        if self.service.offers_skills() {
            capabilities["experimental"]["skills"] = json!({});
            skills::EXTENSIONS.iter().for_each(|name| capabilities["extensions"][name] = json!({}));
        }
        let prefix = &self.service.guide.settings.tool_prefix;
        // Some hosts show only the first 150 characters. Over HTTP no repository is read. [HOST-3]
        let first = match self.is_on_stdio() {
            true => format!(
                "Before you create or edit files, call {prefix}get_rules with their absolute paths, unless a hook has already given you their rules. For general guidelines and all other tools, first call"
            ),
            false => {
                format!("Before you create or edit files, call {prefix}get_rules with their paths. Before that, call")
            }
        };
        let instructions = format!(
            "{first} {prefix}set_project with the absolute path of the repository, and pass the session_id that it returns in later calls. Then call {prefix}get_content with the expression \"guidelines\". Follow any additional_agent_instructions in a result."
        );
        let mut info = ServerConfig::new(from_wire(capabilities).unwrap_or_default());
        (info.server_info, info.instructions) =
            (Implementation::new(&self.service.name, env!("CARGO_PKG_VERSION")), Some(instructions));
        info
    }

    /// Builds a list result. A list may depend on the caller, so its cache scope is never `public`. [MCP-2]
    fn list<T: DeserializeOwned>(&self, context: &Context, key: &str, items: Value) -> Result<T, ErrorData> {
        let mut list = json!({"ttlMs": LIST_TTL_MS, "cacheScope": "private", "_meta": self.meta(context)});
        list[key] = items;
        from_wire(list)
    }
}

impl ServerHandler for Handler {
    /// The description is cached, because rmcp asks for it in every HTTP request.
    fn get_info(&self) -> ServerConfig {
        self.service.description.get_or_init(|| self.describe()).clone()
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        // A second `initialize` would replace the client's name and revision under a live interaction.
        if self.initialized.swap(true, Ordering::Relaxed) {
            return Err(ErrorData::invalid_request("This connection is already initialized.", None));
        }
        if let Some(seat) = ticket(&context).and_then(|ticket| ticket.take_seat()) {
            let _ = self.seat.set(seat);
        }
        let mut result = self.negotiate_initialize(&request)?;
        request.protocol_version = result.protocol_version.clone();
        context.peer.set_peer_info(request);
        // [SEND-3]
        result.capabilities.extensions = None;
        result.capabilities.experimental = None;
        Ok(result)
    }

    /// [MCP-1]
    async fn discover(&self, _: Context) -> Result<DiscoverResult, ErrorData> {
        let mut result = DiscoverResult::from_server_info(
            ServerHandler::supported_protocol_versions(self).into_owned(),
            self.get_info(),
        );
        (result.ttl_ms, result.cache_scope) = (LIST_TTL_MS, CacheScope::Private);
        Ok(result)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        refuse_cursor(page)?;
        let tools = self.service.guide.listed_tools(self.pass(&context)?.role).map(tool_from_wire);
        Ok(ListToolsResult { tools: tools.collect::<Result<_, _>>()?, ..self.list(&context, "tools", json!([]))? })
    }

    async fn list_prompts(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        refuse_cursor(page)?;
        let arguments: Value = PROMPT_ARGUMENTS
            .iter()
            .chain(&["session_id"])
            .map(|name| json!({"name": name, "required": false}))
            .collect();
        self.list(&context, "prompts", json!([{"name": self.service.guide.settings.prompt_name, "description": PROMPT_DESCRIPTION, "arguments": arguments}]))
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        refuse_cursor(page)?;
        self.list(&context, "resources", json!([]))
    }

    async fn list_resource_templates(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        refuse_cursor(page)?;
        let templates = TEMPLATES.iter().map(|(name, uri, about)| json!({"name": name, "uriTemplate": uri, "description": about, "mimeType": "text/plain"}));
        self.list(&context, "resourceTemplates", templates.collect())
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.service.guide.tool(&request.name, self.pass(&context)?.role) else {
            audit(&context, "unknown_tool");
            // The error omits the name, so that a forbidden tool and a missing tool give the same bytes. [TEAM-3]
            return Err(ErrorData::invalid_params("Unknown tool; tools/list names those there are.", None));
        };
        let call = Call::Tool(tool, request.arguments.unwrap_or_default());
        let resumed = Resumed { state: request.request_state, responses: request.input_responses };
        Ok(match calls::run(self, call, resumed, &context).await? {
            WireReply::Ask(result) => CallToolResponse::InputRequired(result),
            WireReply::Done(done) => CallToolResponse::Complete(calls::tool_result(done)),
        })
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        if request.name != self.service.guide.settings.prompt_name {
            audit(&context, "unknown_prompt");
            return Err(ErrorData::invalid_params("Unknown prompt; prompts/list names the one there is.", None));
        }
        let call = Call::Prompt(request.arguments.unwrap_or_default());
        let resumed = Resumed { state: request.request_state, responses: request.input_responses };
        Ok(match calls::run(self, call, resumed, &context).await? {
            WireReply::Ask(result) => GetPromptResponse::InputRequired(result),
            WireReply::Done(Done { envelope, meta, .. }) => GetPromptResponse::Complete(from_wire(
                json!({"messages": [{"role": "user", "content": {"type": "text", "text": envelope.to_string()}}], "_meta": meta}),
            )?),
        })
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = request.uri;
        let (text, media_type, meta) = if let Some(text) = Box::pin(skills::read(self, &uri, &context)).await? {
            (text, "text/markdown", Some(self.meta(&context)))
        } else if !uri.trim_start().get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("guide:")) {
            audit(&context, "not_found");
            return Err(ErrorData::resource_not_found("Only guide:// URIs are served.", Some(json!({"uri": uri}))));
        } else {
            match calls::run(
                self,
                Call::Resource(uri.clone()),
                Resumed { state: request.request_state, responses: request.input_responses },
                &context,
            )
            .await?
            {
                WireReply::Ask(result) => return Ok(ReadResourceResponse::InputRequired(result)),
                WireReply::Done(Done { envelope, meta, .. }) => (envelope.to_string(), "text/plain", meta),
            }
        };
        // A switch changes what the URI means, so the protocol's own cache must not keep it. [MCP-2]
        let result = json!({"contents": [{"uri": uri, "mimeType": media_type, "text": text}], "ttlMs": 0, "cacheScope": "private", "_meta": meta});
        Ok(ReadResourceResponse::Complete(from_wire(result)?))
    }

    async fn complete(&self, request: CompleteRequestParams, context: Context) -> Result<CompleteResult, ErrorData> {
        let is_known = match &request.r#ref {
            Reference::Prompt(prompt) => prompt.name == self.service.guide.settings.prompt_name,
            Reference::Resource(resource) => TEMPLATES.iter().any(|(_, uri, _)| *uri == resource.uri),
            _ => false,
        };
        if !is_known {
            audit(&context, "not_found");
            return Err(ErrorData::invalid_params("Unknown prompt or template; the lists name those there are.", None));
        }
        let (argument, earlier) =
            (request.argument, request.context.and_then(|context| context.arguments).unwrap_or_default());
        let session_id = earlier.get("session_id").filter(|id| !id.is_empty()).cloned();
        let mut values = calls::look(self, &context, session_id, move |view| {
            let is_command = earlier.get("arg1").is_some_and(|first| first.starts_with([':', ';', '_', '$']));
            let completing = match argument.name.as_str() {
                "collection" => Completing::Name,
                "document" => Completing::Document(earlier.get("collection").map_or("", String::as_str)),
                "command_path" => Completing::Command,
                "skill_path" => Completing::Skill,
                "verbose" | "table" => Completing::Boolean,
                name if name == "arg1" || (PROMPT_ARGUMENTS.contains(&name) && !is_command) => Completing::Word,
                _ => return Ok(Vec::new()),
            };
            view.complete(&completing, &argument.value)
        })
        .await?;
        let total = values.len();
        values.truncate(MAX_COMPLETIONS);
        from_wire(
            json!({"completion": {"values": values, "total": total, "hasMore": total > MAX_COMPLETIONS}, "_meta": self.meta(&context)}),
        )
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(subscriptions::accepted(requested))
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        Box::pin(subscriptions::listen(self, context)).await
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        Box::pin(subscriptions::subscribe(self, request.uri, &context)).await
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        self.subscriptions.end(&request.uri);
        Ok(())
    }

    async fn list_skills(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListSkillsResult, ErrorData> {
        refuse_cursor(page)?;
        from_wire(
            json!({"skills": Box::pin(skills::standard(self, &context)).await?, "ttlMs": 0, "cacheScope": "private", "_meta": self.meta(&context)}),
        )
    }

    async fn get_skill(&self, request: GetSkillRequestParams, context: Context) -> Result<GetSkillResult, ErrorData> {
        let skill =
            Box::pin(skills::standard(self, &context)).await?.into_iter().find(|skill| skill.uri == request.uri);
        Ok(GetSkillResult::new(
            skill
                .ok_or_else(|| ErrorData::invalid_params("Unknown skill; skills/list names those there are.", None))?,
        ))
    }

    async fn on_custom_request(&self, request: CustomRequest, context: Context) -> Result<CustomResult, ErrorData> {
        if request.method == skills::OWN_LIST && self.service.offers_skills() {
            return Box::pin(skills::own_list(self, request.params.unwrap_or_default(), &context))
                .await
                .map(CustomResult);
        }
        audit(&context, "bad_request");
        // rmcp also sends a known method here when its params don't parse.
        let is_removed = era(&context) == Era::Modern
            && matches!(
                request.method.as_str(),
                "initialize" | "ping" | "resources/subscribe" | "resources/unsubscribe"
            );
        match crate::mcp::METHODS.contains(&request.method.as_str()) && !is_removed {
            true => Err(ErrorData::invalid_params(format!("The params do not fit {}.", request.method), None)),
            false => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Unknown method.", None)),
        }
    }
}
