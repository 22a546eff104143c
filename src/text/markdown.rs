//! What Markdown means.

use std::ops::Range;

use super::paths::has_ending;
use percent_encoding::percent_decode_str;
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

/// The file that a link names, if it names one of the repository.
pub(crate) fn linked_file(target: &str) -> Option<String> {
    let (is_cursors, target) = target.strip_prefix("mdc:").map_or((false, target), |rest| (true, rest));
    let path = percent_decode_str(target.split(['#', '?']).next()?).decode_utf8().ok()?.replace('\\', "/");
    let is_site =
        path.contains([':', '@']) || path.starts_with("//") || path.starts_with("www.") || path.starts_with('~');
    let is_domain = [".com", ".org", ".io", ".dev", ".net"]
        .iter()
        .any(|it| path.split('/').next().is_some_and(|first| first.ends_with(it)));
    // `/docs/start` is probably a web page, and a bare word such as `url` is a placeholder.
    let is_file = has_ending(&path) || is_cursors || (path.contains('/') && !path.starts_with('/'));
    (is_file && !is_site && !is_domain && !path.is_empty()).then_some(path)
}

/// A shorter paragraph takes its meaning from what is around it.
const MIN_STANDALONE_BYTES: usize = 200;

/// The paragraphs and lists that mean the same wherever they stand. That excludes a heading, anything
/// with a code block, a lead-in, and what a lead-in leads to.
pub(crate) fn standalone_paragraphs(text: &str) -> Vec<Range<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Block {
        Paragraph,
        List,
        Heading,
        Other,
    }
    let (mut blocks, mut depth) = (Vec::<(Block, Range<usize>)>::new(), 0_usize);
    for (event, range) in Parser::new_ext(text, pulldown_cmark::Options::ENABLE_TABLES).into_offset_iter() {
        match (&event, blocks.last_mut()) {
            (Event::Start(Tag::Paragraph), _) if depth == 0 => blocks.push((Block::Paragraph, range)),
            (Event::Start(Tag::List(_)), _) if depth == 0 => blocks.push((Block::List, range)),
            (Event::Start(Tag::Heading { .. }) | Event::Rule, _) if depth == 0 => blocks.push((Block::Heading, range)),
            (Event::Start(_), _) if depth == 0 => blocks.push((Block::Other, range)),
            (Event::Start(Tag::CodeBlock(_) | Tag::Heading { .. }), Some((outer, _))) => *outer = Block::Other,
            _ => {}
        }
        depth = depth + usize::from(matches!(event, Event::Start(_))) - usize::from(matches!(event, Event::End(_)));
    }
    // A paragraph before a list, a table or code introduces it, with or without a colon.
    let leads_in = |at: usize| {
        let (kind, range) = &blocks[at];
        let is_introducing = |(next, _): &(Block, _)| matches!(next, Block::List | Block::Other);
        text[range.clone()].trim_end().trim_end_matches(['*', '_']).ends_with([':', '：'])
            || (*kind == Block::Paragraph && blocks.get(at + 1).is_some_and(is_introducing))
    };
    let stands_alone = |(at, (kind, range)): &(usize, &(Block, Range<usize>))| {
        matches!(kind, Block::Paragraph | Block::List)
            && text[range.clone()].trim_end().len() >= MIN_STANDALONE_BYTES
            && !leads_in(*at)
            && !at.checked_sub(1).is_some_and(leads_in)
    };
    let trimmed = |range: &Range<usize>| range.start..range.start + text[range.clone()].trim_end().len();
    blocks.iter().enumerate().filter(stands_alone).map(|(_, (_, range))| trimmed(range)).collect()
}

/// Without spacing and the marks of emphasis or code.
fn bare(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && !"*_`".contains(*c)).collect()
}

/// Whether the words are there as they are typed, or as a reader sees them: without a link's address, a quotation's
/// `>` or an escape.
pub(crate) fn has_words(markdown: &str, words: &str) -> bool {
    let seen = Parser::new(markdown).filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => Some(bare(&text)),
        _ => None,
    });
    bare(markdown).contains(&bare(words)) || String::from_iter(seen).contains(&bare(words))
}
