//! The main job, and what needs a request held open, through rmcp's own client.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};

use crate::support::*;

type Rmcp = Arc<RunningService<RoleClient, ()>>;

/// Runs `job` in both eras, over both transports.
fn everywhere(job: impl AsyncFn(&Sandbox, Rmcp)) {
    for mode in [
        ClientLifecycleMode::Initialize,
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] },
    ] {
        for is_http in [false, true] {
            let sandbox = Sandbox::new();
            let server = is_http.then(|| sandbox.http(&[]));
            tokio::runtime::Runtime::new().unwrap().block_on(async {
                let client = match &server {
                    Some(server) => {
                        ().serve_with_lifecycle(
                            StreamableHttpClientTransport::from_uri(server.url.as_str()),
                            mode.clone(),
                        )
                        .await
                    }
                    None => {
                        ().serve_with_lifecycle(
                            TokioChildProcess::new(tokio::process::Command::from(
                                sandbox.command(&["--log-level", "error"]),
                            ))
                            .unwrap(),
                            mode.clone(),
                        )
                        .await
                    }
                };
                tokio::time::timeout(PATIENCE, job(&sandbox, Arc::new(client.unwrap()))).await.unwrap();
            });
        }
    }
}

async fn call(client: Rmcp, tool: &'static str, arguments: Value) -> Value {
    let params = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
    client.call_tool(params).await.unwrap().structured_content.unwrap()
}

/// [ERA-1] [ERA-4] [MCP-1]
#[test]
fn an_agent_binds_and_gets_its_guidelines() {
    everywhere(async |sandbox, client| {
        sandbox.doc("guide/general.md", "Name things well.\n");
        assert!(client.list_all_tools().await.unwrap().iter().any(|tool| tool.name == "get_content"));
        let id =
            call(client.clone(), "set_project", json!({"path": sandbox.folder("shop")})).await["session_id"].take();
        assert_has(
            &call(client, "get_content", json!({"expression": "guidelines", "session_id": id})).await["value"],
            &["Name things well."],
        );
    });
}

/// [LIFE-2] [LIFE-3] [LIFE-4]
#[test]
fn a_save_held_open_across_a_switch_lands_in_the_old_project() {
    everywhere(async |sandbox, client| {
        drop(sandbox.stdio(MODERN, &[]).bound("/srv/blog"));
        let id = call(client.clone(), "set_project", json!({"path": "/srv/shop"})).await["session_id"].take();
        let lock = sandbox.write("config/config.yaml.lock", format!("elsewhere:{}", std::process::id()));
        let save =
            tokio::spawn(call(client.clone(), "set_project_flag", json!({"feature_name": "late", "session_id": id})));
        let try_guard = || std::fs::File::open(sandbox.path("config/config.yaml.guard")).unwrap().try_lock();
        // The server takes the guard once the save has been admitted.
        tokio::task::block_in_place(|| {
            eventually(|| matches!(try_guard(), Err(std::fs::TryLockError::WouldBlock)).then_some(()))
        });

        let switch =
            async |path: &str| call(client.clone(), "switch_project", json!({"path": path, "session_id": id})).await;
        assert_eq!(switch("/srv/blog").await["value"]["project"], "blog");
        assert_eq!(switch("/srv/shop").await["error_type"], "session_expiring");
        assert_eq!(switch("/srv/blog").await["error_type"], "session_expiring");
        std::fs::remove_file(lock).unwrap();
        assert_eq!(save.await.unwrap()["success"], true);

        let flags = |root: &str| sandbox.config()["projects"][Sandbox::identity(root).key()]["project_flags"].take();
        assert_eq!((flags("/srv/shop"), flags("/srv/blog")), (json!({"late": true}), json!({})));
        assert_eq!(switch("/srv/shop").await["value"]["project"], "shop");
    });
}
