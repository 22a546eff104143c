//! The two skills extensions: the Python program's, and MCP's own. Both have `skills/list`.

use rmcp::model::{CustomNotification, ErrorData, ServerNotification, Skill, SkillFrontmatter, SkillResources};
use serde_json::{Value, json};

use super::calls::look;
use super::connection::{Context, Handler, ticket};
use super::subscriptions::{SubscriptionWatcher, Versions};
use crate::content::actions::commands::Acted;
use crate::content::actions::skills::{self, ENTRY_POINT};
use crate::content::view::forms::Dialogue;
use crate::text::yaml;

pub(crate) const EXTENSIONS: [&str; 2] = ["io.uniquode/mcp-guide-skills", "io.modelcontextprotocol/skills"];
/// What the Python program's `skills/list` is renamed to, since rmcp would drop its `session_id`.
pub(crate) const OWN_LIST: &str = "mcp-guide/skills/list";
/// MCP's extension wants a skill's name as a folder of its own.
const STANDARD_ROOT: &str = "guide://$/";

fn session_id(params: &Value) -> Option<&str> {
    params["session_id"].as_str().or(params["sessionId"].as_str())
}

/// The message under the name `OWN_LIST`, if this `skills/list` is meant for that extension.
pub(crate) fn rerouted(message: &[u8]) -> Option<Vec<u8>> {
    let mut message: Value = serde_json::from_slice(message).ok()?;
    let declares = |name| {
        message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"]["extensions"].get(name).is_some()
    };
    (session_id(&message["params"]).is_some() || EXTENSIONS.map(declares) == [true, false]).then_some(())?;
    message["method"] = OWN_LIST.into();
    serde_json::to_vec(&message).ok()
}

pub(crate) async fn own_list(handler: &Handler, params: Value, context: &Context) -> Result<Value, ErrorData> {
    let session_id = session_id(&params).map(String::from);
    let catalogue = format!("guide://$?session_id={}", session_id.as_deref().unwrap_or_default());
    let row = |skill: &skills::Skill| json!({"name": skill.name, "description": skill.description, "usage": skill.usage, "uri": skill.uri()});
    let rows: Value =
        look(handler, context, session_id, move |view| Ok(skills::all(&view.scene()).iter().map(row).collect()))
            .await?;
    // On HTTP no stream outlives this request, so an HTTP client must subscribe to `guide://$` instead.
    if ticket(context).is_none() {
        handler.subscriptions.end(OWN_LIST);
        let (watcher, peer) =
            (SubscriptionWatcher::new(handler, Versions::unread(catalogue), context).await?, context.peer.clone());
        handler.subscriptions.start(OWN_LIST.into(), watcher, move || {
            let (peer, notice) = (peer.clone(), CustomNotification::new("notifications/skills/list_changed", None));
            async move { peer.send_notification(ServerNotification::CustomNotification(notice)).await.is_ok() }
        });
    }
    Ok(json!({"resultType": "complete", "skills": rows, "_meta": handler.meta(context)}))
}

/// Lists the skills that need no project, since MCP's extension has no place for a session id.
pub(crate) async fn standard(handler: &Handler, context: &Context) -> Result<Vec<Skill>, ErrorData> {
    let entry = |skill: skills::Skill| {
        Skill::new(
            format!("{STANDARD_ROOT}{}/{ENTRY_POINT}", skill.name),
            SkillFrontmatter::new(skill.name, skill.description),
            SkillResources::Dynamic,
        )
    };
    look(handler, context, None, move |view| {
        Ok(skills::all(&view.scene()).into_iter().map(entry).filter(|skill| skill.validate().is_ok()).collect())
    })
    .await
}

/// Reads a file of a skill that `standard` lists, as plain text. Returns `None` for any other URI.
pub(crate) async fn read(handler: &Handler, uri: &str, context: &Context) -> Result<Option<String>, ErrorData> {
    let path = uri.strip_prefix(STANDARD_ROOT).filter(|path| !path.contains('?') && handler.service.offers_skills());
    let Some((name, member)) =
        path.and_then(|path| path.split_once('/')).map(|(name, member)| (name.to_owned(), member.to_owned()))
    else {
        return Ok(None);
    };
    look(handler, context, None, move |view| {
        let scene = view.scene();
        let skill = skills::find(&scene, &name)?;
        let text = match skill.run(&scene, Some(&member), &Default::default(), &Dialogue::default()) {
            Ok(Acted::Done(content)) => content.text,
            Err(error) if member != ENTRY_POINT => return Err(error.into()),
            Ok(Acted::Ask(_)) | Err(_) => {
                format!("This skill needs a project or options. Call the tool use_skill with the skill `{name}`.\n")
            }
        };
        let front = yaml::to_block(&json!({"name": skill.name, "description": skill.description}));
        Ok(Some(if member == ENTRY_POINT { format!("---\n{}\n---\n{text}", front.trim_end()) } else { text }))
    })
    .await
}
