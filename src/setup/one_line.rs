//! Keeps a JSON object or list on one line if it was written so. The editor spreads any that it adds to, and
//! `uninstall` could then not give the first bytes back.

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

/// One member of an object or list.
struct Member<'a, 'text> {
    name: Option<&'a str>,
    start: usize,
    value: &'a Value<'text>,
}

fn members<'a, 'text>(value: &'a Value<'text>) -> Vec<Member<'a, 'text>> {
    match value {
        Value::Object(object) => object
            .properties
            .iter()
            .map(|it| Member { name: Some(it.name.as_str()), start: it.start(), value: &it.value })
            .collect(),
        Value::Array(list) => {
            list.elements.iter().map(|value| Member { name: None, start: value.start(), value }).collect()
        }
        _ => Vec::new(),
    }
}

fn joined(text: &str) -> String {
    text.lines().map(str::trim).collect()
}

/// The text of `new`, which is `old` after an edit.
fn restored((old_text, old): (&str, &Value<'_>), (new_text, new): (&str, &Value<'_>)) -> String {
    let (was, is, olds, news) = (old.text(old_text), new.text(new_text), members(old), members(new));
    let was_added_to = olds.len() <= news.len() && olds.iter().zip(&news).all(|(old, new)| old.name == new.name);
    if was == is || olds.is_empty() || !was_added_to || !is.contains('\n') {
        return is.into();
    }
    let is_one_line = !was.contains('\n');
    let (frame, whole, framed) = if is_one_line { (old_text, old, &olds) } else { (new_text, new, &news) };
    let (mut text, mut done) = (String::new(), whole.start());
    for ((old, new), place) in olds.iter().zip(&news).zip(framed) {
        text += &frame[done..place.value.start()];
        text += &restored((old_text, old.value), (new_text, new.value));
        done = place.value.end();
    }
    if is_one_line {
        text = joined(&text);
        text.extend(
            news[olds.len()..].iter().map(|added| format!(",{}", joined(&new_text[added.start..added.value.end()]))),
        );
    }
    text + &frame[done..whole.end()]
}

pub(super) fn keep_on_one_line(old_text: &str, new_text: &str) -> String {
    let parse = |text| jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?.value;
    let Some((old, new)) = parse(old_text).zip(parse(new_text)) else { return new_text.into() };
    [&new_text[..new.start()], &restored((old_text, &old), (new_text, &new)), &new_text[new.end()..]].concat()
}
