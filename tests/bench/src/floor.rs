//! The floor: a bare rmcp server whose one tool returns 4 KB. It serves stdio, or the URL given.

use std::sync::Arc;

use axum::serve::ListenerExt;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

struct Echo;

impl ServerHandler for Echo {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![Tool::new(
            "echo",
            "4 KB",
            JsonObject::from_iter([("type".into(), json!("object"))]),
        )]))
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let value = "Prefer small functions with one purpose, and name them for it.\n".repeat(65);
        Ok(CallToolResponse::Complete(CallToolResult::structured(json!({"success": true, "value": value}))))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::args().nth(1);
    // The same runtimes and transports as the real server, so that neither has an edge.
    let mut runtime = if url.is_some() {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    runtime.enable_all().build()?.block_on(async {
        let Some(url) = url else {
            Echo.serve(rmcp::transport::io::stdio_pipes()).await?.waiting().await?;
            return Ok(());
        };
        let service = StreamableHttpService::new(
            || Ok(Echo),
            Arc::new(LocalSessionManager::default()),
            StreamableHttpServerConfig::default().with_json_response(true),
        );
        let listener = tokio::net::TcpListener::bind(url.split('/').nth(2).ok_or("give http://HOST:PORT")?).await?;
        Ok(axum::serve(
            listener.tap_io(|stream| drop(stream.set_nodelay(true))),
            axum::Router::new().route_service("/mcp", service),
        )
        .await?)
    })
}
