//! What Markdown means.

pub fn is_markdown(text: &str) -> bool {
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
