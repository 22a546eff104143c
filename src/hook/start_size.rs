//! Whether the rules that always apply fit in the one message that a start has.

use super::message::FRAME_BYTES;
use super::sources::Sources;
use crate::hosts::facts::Facts;
use crate::machine::briefing::Via;
use crate::project::installation::Installation;

/// A sentence for the first of these hosts whose start is too small, if any is.
pub(crate) fn start_overflow(
    installation: &Installation,
    top: &std::path::Path,
    hosts: &[&'static Facts],
) -> Option<String> {
    hosts.iter().find_map(|host| {
        let room = (host.hooks.as_ref()?.room)(Via::Start).bytes.checked_sub(FRAME_BYTES)?;
        let mut sources = Sources::new(installation, host.name, crate::os::canonical(top).ok()?, String::new(), Vec::new());
        let start = sources.start();
        let briefs = sources.briefs(&start, &|rule, _| if (host.loads_at_start)(rule) { usize::MAX } else { 0 });
        let bytes: usize = briefs.iter().map(|brief| brief.text.len().saturating_sub(brief.hosts_bytes)).sum();
        (bytes > room).then(|| {
            format!(
                "The rules that a start of {} is sent come to {bytes} bytes, which exceeds its limit of {room}. The rest \
                 comes with the prompt and the next results, and a write may have to wait for it.",
                host.name
            )
        })
    })
}
