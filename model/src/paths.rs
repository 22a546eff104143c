//! What must hold of any client path. proptest and the fuzz targets share these.

use mcp_guide::root::{Form, Identity, MAX_NAME_CHARS, MAX_PATH_BYTES, PathError, Root, classify, is_name};

/// Removes one `name/..` pair at a time: slow, and plainly right.
fn naive(text: &str) -> Option<String> {
    let mut parts: Vec<&str> = text.split('/').filter(|part| !part.is_empty() && *part != ".").collect();
    while let Some(at) = parts.iter().position(|part| *part == "..") {
        parts.drain(at.saturating_sub(1)..=at);
    }
    (!parts.is_empty()).then(|| format!("/{}", parts.join("/")))
}

pub fn check_text(text: &str) {
    let is_acceptable = |text: &str| text.len() <= MAX_PATH_BYTES && !text.contains(char::is_control);
    let parsed = Root::parse(text);
    if text.starts_with('/') && is_acceptable(text) {
        assert_eq!(parsed.as_ref().ok().map(Root::as_str), naive(text).as_deref(), "{text:?}");
    }
    match classify(text) {
        Ok(Form::Absolute) => assert!(parsed.is_ok(), "{text:?}"),
        Ok(Form::Relative) => assert_eq!(parsed, Err(PathError::Relative), "{text:?}"),
        Ok(Form::Shorthand) => assert!(text.contains(['~', '$']), "{text:?}"),
        Err(error) => assert_eq!(parsed, Err(error), "{text:?}"),
    }
    let Ok(root) = parsed else { return };
    let normal = root.as_str();
    assert!(is_acceptable(text) && is_acceptable(normal), "{text:?}");
    assert_eq!(Root::parse(normal).as_ref(), Ok(&root), "{text:?} is not normalised in one step");
    let parts: Vec<&str> = match normal.strip_prefix('/') {
        Some(rest) => rest.split('/').collect(),
        None => normal.strip_prefix("\\\\").unwrap_or(normal).split('\\').collect(),
    };
    assert!(parts.iter().all(|part| !matches!(*part, "" | "." | "..")), "{normal:?}");
    assert_eq!(parts.last(), Some(&root.basename()));
    assert!(is_name(&Identity::of(&root).name, MAX_NAME_CHARS), "{normal:?}");
}

/// Every way to write one path gives one root.
pub fn check_parts(choices: &[u8]) {
    const PARTS: [&str; 8] = ["", ".", "..", "a", "my app", "café", "...", "next.js"];
    let parts: Vec<&str> = choices.iter().take(64).map(|choice| PARTS[usize::from(*choice) % PARTS.len()]).collect();
    let (plain, back) = (parts.join("/"), parts.join("\\"));
    let encoded = plain.replace(' ', "%20").replace('é', "%C3%A9");
    let spellings = [
        (
            "",
            [
                format!("/{plain}"),
                format!("//{plain}/"),
                format!("file:///{encoded}"),
                format!("FILE://localhost/{encoded}"),
            ],
        ),
        (
            "C:",
            [
                format!("C:\\{back}"),
                format!("c:/{plain}"),
                format!("file:///c%3A/{encoded}"),
                format!("\\\\?\\C:\\{back}"),
            ],
        ),
        (
            "\\\\host\\share",
            [
                format!("\\\\host\\share\\{back}"),
                format!("\\\\host/share/{plain}"),
                format!("file://host/share/{encoded}"),
                format!("\\\\?\\UNC\\host\\share\\{back}\\"),
            ],
        ),
    ];
    for (prefix, texts) in spellings {
        let expected = naive(&plain)
            .map(|path| if prefix.is_empty() { path } else { format!("{prefix}{}", path.replace('/', "\\")) });
        for text in texts {
            check_text(&text);
            assert_eq!(Root::parse(&text).ok().map(|root| root.as_str().to_owned()), expected, "{text:?}");
        }
    }
}
