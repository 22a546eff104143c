//! Characters that a model reads and a reviewer does not see.

use super::wording::changes_direction;

/// The first one, with its line. Emoji and the scripts that need joiners and marks are left alone.
pub(crate) fn first_hidden(text: &str) -> Option<(usize, char)> {
    const BLACK_FLAG: char = '\u{1f3f4}';
    /// England's, Scotland's and Wales' flags are the only use of tags.
    const FLAG_TAGS: usize = 6;
    let (mut line, mut before, mut flag_tags) = (1, ' ', 0);
    for (c, after) in text.chars().zip(text.chars().skip(1).chain([' '])) {
        let is_selector = |c| matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
        let is_hidden = match c {
            '\n' | '\r' | '\t' | '\u{c}' => false,
            '\u{200b}' | '\u{200c}' | '\u{200d}' | '\u{200e}' | '\u{200f}' | '\u{61c}' => {
                (before.is_ascii() && after.is_ascii()) || before == c
            }
            '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{180e}' | '\u{115f}' | '\u{3164}' | '\u{ffa0}' => true,
            '\u{e0000}'..='\u{e007f}' => flag_tags == 0,
            _ if is_selector(c) => is_selector(before) || before.is_ascii_alphabetic(),
            _ => c.is_control() || changes_direction(c),
        };
        if is_hidden {
            return Some((line, c));
        }
        flag_tags = if c == BLACK_FLAG { FLAG_TAGS } else { usize::saturating_sub(flag_tags, 1) };
        (line, before) = (line + usize::from(c == '\n'), c);
    }
    None
}

#[test]
fn emoji_and_scripts_are_not_hidden_text() {
    let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
    for plain in ["👩\u{200d}💻 ❤\u{fe0f}\u{200d}🔥 1\u{fe0f}\u{20e3}", "می\u{200c}خواهم", scotland] {
        assert_eq!(first_hidden(plain), None, "{plain}");
    }
    for c in ['\u{200b}', '\u{202e}', '\u{2066}', '\u{e0041}', '\u{e0100}', '\u{1b}', '\u{feff}'] {
        assert_eq!(first_hidden(&format!("{scotland}\na{c}b")), Some((2, c)));
    }
}
