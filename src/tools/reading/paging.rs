//! Cuts a long value into pages, since hosts cut long results. [PAGE-1]

use crate::content::view::select::SelectedContent;
use crate::project::failure::Failure;
use crate::root::sha256_u64;
use crate::tools::context::arguments::{Arguments, Kind, Parameter, optional};
use crate::tools::context::view::View;
use crate::tools::envelope::Envelope;

/// The smallest page has room for any one UTF-8 character.
pub(crate) const MIN_PAGE_BYTES: usize = 4;
pub(crate) const MAX_BYTES: Parameter = optional("max_bytes", Kind::Integer, "Page size");
pub(crate) const CURSOR: Parameter = optional("cursor", Kind::Text, "The last page's next_cursor");

/// A cursor is `<offset>-<page size>-<digest of the whole>`, so the server keeps no state for it.
fn parse(cursor: &str) -> Option<(usize, usize, u64)> {
    let (offset, rest) = cursor.split_once('-')?;
    let (size, digest) = rest.split_once('-')?;
    Some((offset.parse().ok()?, size.parse().ok()?, u64::from_str_radix(digest, 16).ok()?))
}

pub(crate) fn page(view: &View<'_>, mut content: SelectedContent, arguments: &Arguments) -> Result<Envelope, Failure> {
    let unknown = || Failure::argument("cursor", "it is not a next_cursor of this content; start again without it");
    let cursor = arguments.text("cursor").map(|cursor| parse(cursor).ok_or_else(unknown)).transpose()?;
    let asked = arguments
        .get("max_bytes")
        .and_then(|size| size.as_u64())
        .map(|size| usize::try_from(size).unwrap_or(usize::MAX));
    let Some(size) = asked
        .or(cursor.map(|(_, size, _)| size))
        .or(view.guide.settings.page_bytes)
        .or(view.host().and_then(|host| host.page_bytes))
    else {
        return Ok(content.into());
    };
    if size < MIN_PAGE_BYTES {
        return Err(Failure::argument("max_bytes", format_args!("it must be at least {MIN_PAGE_BYTES}")));
    }
    let (total, digest) = (content.text.len(), sha256_u64(content.text.as_bytes()));
    let start = match cursor {
        Some((_, _, known)) if known != digest => {
            return Err(Failure::argument(
                "cursor",
                "the content has changed since that page; start again without a cursor",
            ));
        }
        Some((offset, ..)) if offset >= total || !content.text.is_char_boundary(offset) => return Err(unknown()),
        _ => cursor.map_or(0, |(offset, ..)| offset),
    };
    // Each page costs the model a turn, so a page for a known host is filled, ignoring document breaks. [HOST-6]
    let end = end_of_page(&content.text, if view.fit.is_some() { &[] } else { &content.breaks }, start, size);
    content.text = content.text[start..end].into();
    let next_cursor = (end < total).then(|| format!("{end}-{size}-{digest:x}"));
    if let Some(next) = &next_cursor {
        view.notes.add(format!(
            "This page ends at byte {end} of {total}. For the rest, repeat the call with cursor \"{next}\"."
        ));
    }
    Ok(Envelope { next_cursor, ..content.into() })
}

fn end_of_page(text: &str, breaks: &[usize], start: usize, size: usize) -> usize {
    let limit = text.floor_char_boundary(start.saturating_add(size));
    let at_document = || breaks.iter().copied().rfind(|at| (start + 1..=limit).contains(at));
    let at_line = || text[start..limit].rfind('\n').map(|at| start + at + 1);
    if limit == text.len() { limit } else { at_document().or_else(at_line).unwrap_or(limit) }
}
