//! What templates see of OpenSpec. The server never runs it: the agent does, and reports back.

use serde_json::{Value, json};

use crate::content::template::time_ago;
use crate::store::flags::Flags;

/// `data` is what the agent has reported: `changes`, `refresh_id`, `show` and `status`.
pub(crate) fn template_view(flags: &Flags, data: &Value) -> Value {
    let state = flags.get("openspec-state");
    let changes = data["changes"].as_array().map(|changes| {
        let with_status = |status: &str| changes.iter().filter(|change| change["status"] == status).map(describe).collect::<Vec<_>>();
        json!({"in_progress": with_status("in-progress"), "draft": with_status("no-tasks"), "complete": with_status("complete")})
    });
    json!({
        "available": state["validated"] == "true",
        "version": state["version"],
        "changes": changes,
        "changes_refresh_id": data["refresh_id"],
        "show": data["show"],
        "status": data["status"],
    })
}

fn describe(change: &Value) -> Value {
    let mut described = change.clone();
    described["progress"] = match change["totalTasks"].as_u64() {
        Some(total @ 1..) => format!("{}/{total}", change["completedTasks"].as_u64().unwrap_or(0)).into(),
        _ => "N/A".into(),
    };
    let modified = change["lastModified"].as_str().and_then(|time| time.parse::<jiff::Timestamp>().ok());
    described["humanized_date"] = time_ago(modified.map_or(0.0, |time| time.as_second() as f64)).into();
    described
}
