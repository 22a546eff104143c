//! What Markdown means.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

pub(crate) fn is_markdown(text: &str) -> bool {
    let is_marked = |line: &&str| {
        let line = line.trim_start();
        let after =
            |marks: fn(char) -> bool| Some(line.trim_start_matches(marks)).filter(|rest| rest.len() < line.len());
        ["- ", "* ", "+ ", "```"].iter().any(|mark| line.starts_with(mark))
            || after(|c| c == '#').is_some_and(|rest| rest.starts_with(' '))
            || after(|c| c.is_ascii_digit()).is_some_and(|rest| rest.starts_with(". "))
            || line.matches("**").count() > 1
            || line.split_once("](").is_some_and(|(label, target)| label.contains('[') && target.contains(')'))
    };
    let marked = text.lines().filter(is_marked).count();
    marked > 1 || marked * 10 > text.lines().count()
}

/// The parts of a text that are neither code nor an HTML comment, by CommonMark.
pub(crate) fn prose(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    let mut leave_out = |range: Range<usize>| {
        found.extend((start < range.start).then_some(start..range.start));
        start = start.max(range.end);
    };
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => leave_out(range),
            Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => {
                comments(&text[range.clone()]).for_each(|it| leave_out(range.start + it.start..range.start + it.end));
            }
            _ => {}
        }
    }
    leave_out(text.len()..text.len());
    found
}

/// Where the HTML comments are. One that is not closed runs to the end.
pub(crate) fn comments(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find("<!--")?;
        end = text[start..].find("-->").map_or(text.len(), |at| start + at + "-->".len());
        Some(start..end)
    })
}

pub(crate) enum Mention {
    Link(String),
    Code(String),
}

/// The targets of links and images, and the code spans outside them, each with where it starts.
pub(crate) fn mentions(text: &str) -> Vec<(usize, Mention)> {
    let (mut found, mut link_end) = (Vec::new(), 0);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                link_end = range.end;
                found.push((range.start, Mention::Link(dest_url.to_string())));
            }
            Event::Code(code) if range.start >= link_end => found.push((range.start, Mention::Code(code.to_string()))),
            _ => {}
        }
    }
    found
}
