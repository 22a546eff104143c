use mcp_guide::root::*;
use mcp_guide_model::paths::{check_parts, check_text};
use proptest::prelude::*;

fn parsed(text: &str) -> Result<String, PathError> {
    Root::parse(text).map(|root| root.as_str().into())
}

/// [PATH-3]
#[test]
fn normalisation_is_total_idempotent_and_agrees_with_the_reference() {
    let pieces = [
        "/",
        "\\",
        "..",
        ".",
        "a",
        "é",
        "C:",
        "file:",
        "//",
        "%2e",
        "%00",
        "%ff",
        "~",
        "$",
        "${",
        "?",
        "\n",
        " ",
        "localhost",
    ];
    proptest!(crate::seeded(4000), |(text in prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..10))| check_text(&text.concat()));
    proptest!(crate::seeded(500), |(choices: Vec<u8>)| check_parts(&choices));
}

/// [PATH-3] [PATH-4]
#[test]
fn roots_and_refusals() {
    let longest = format!("/{}", "a".repeat(MAX_PATH_BYTES - 1));
    let cases = [
        ("/srv/a\\b", Ok("/srv/a\\b")),
        ("file:/srv/a", Ok("/srv/a")),
        ("file://c:/work", Ok("C:\\work")),
        (&longest, Ok(&longest)),
        (&format!("{longest}a"), Err(PathError::TooLong)),
        ("", Err(PathError::Empty)),
        ("/a\0", Err(PathError::ControlCharacter)),
        ("file:///a%0A", Err(PathError::ControlCharacter)),
        ("file:///%ff", Err(PathError::BadUri)),
        ("/a/..", Err(PathError::BareRoot)),
        ("C:", Err(PathError::BareRoot)),
        ("\\\\host\\share", Err(PathError::BareRoot)),
        ("\\\\..\\share\\a", Err(PathError::BareRoot)),
        ("C:work", Err(PathError::Relative)),
        ("file:work", Err(PathError::Relative)),
    ];
    for (text, expected) in cases {
        assert_eq!(parsed(text), expected.map(String::from), "{text}");
        assert!(expected.err().is_none_or(|error| error.to_string().starts_with("the ")));
    }
}

/// [PATH-1]
#[test]
fn forms() {
    let cases = [
        (Form::Shorthand, &["~", "~bo/a", "$HOME/a", "/a/$_B", "/a/b${C}", "C:\\$A"][..]),
        (Form::Absolute, &["/a$b", "/a/$1", "/a/~", "\\\\host\\c$\\a", "file:///a/$b"]),
        (Form::Relative, &["a", "../a", "."]),
    ];
    for (form, texts) in cases {
        texts.iter().for_each(|text| assert_eq!(classify(text), Ok(form), "{text}"));
    }
}

/// [PATH-2]
#[test]
fn paths_from_a_root() {
    for (root, below, beside) in
        [("/srv/shop", "src/a.rs", "/srv/shop-ui"), ("C:\\srv\\shop", "src\\a.rs", "C:\\srv\\shop-ui")]
    {
        let root = Root::parse(root).unwrap();
        assert_eq!(root.join("../shop-ui").unwrap().as_str(), beside);
        assert_eq!(root.relative(&root.join(beside).unwrap()), None);
        assert_eq!(root.relative(&root.join("./src/a.rs").unwrap()), Some(below));
        assert_eq!(root.relative(&root), Some(""));
    }
}

/// [PATH-6]
#[test]
fn a_windows_root_holds_its_paths_in_any_case_and_as_git_bash_writes_them() {
    for (root, path, below) in [
        (r"C:\Work\Shop", r"c:\work\shop\Src\a.rs", Some(r"Src\a.rs")),
        (r"C:\Work\Café", "/c/WORK/CAFÉ/a.rs", Some("a.rs")),
        (r"\\Host\Share\Shop", r"\\?\unc\host\share\shop", Some("")),
        (r"C:\Work\Shop", "/d/work/shop/a.rs", None),
        (r"C:\Work\Shop", "/cc/work/shop/a.rs", None),
        (r"C:\Work\Shop", r"c:\work", None),
        (r"C:\Maß", r"C:\MASS\a.rs", None),
        (r"C:\Maß", r"C:\MAS\a.rs", None),
        ("/work/shop", "/work/Shop/a.rs", None),
        ("/c/shop", "/c/shop/a.rs", Some("a.rs")),
    ] {
        let root = Root::parse(root).unwrap();
        assert_eq!(root.relative(&root.join(path).unwrap()), below, "{path}");
    }
    let hash = |text| Identity::of(&Root::parse(text).unwrap()).hash;
    assert_eq!(hash(r"c:/Work/Shop"), sha256_hex(br"C:\Work\Shop"));
    assert_eq!(Root::parse(r"C:\Work").unwrap().join("/1/a").unwrap().as_str(), "/1/a");
}

/// [BIND-1] [PATH-4] [CONF-1]
#[test]
fn identity() {
    let of = |text: &str| Identity::of(&Root::parse(text).unwrap());
    let shop = of("/srv/example/shop");
    assert_eq!(shop.key(), "shop-9bd7cace");
    for (folder, name) in [
        ("next.js", "next-js"),
        ("my app_2", "my-app_2"),
        ("café", "café"),
        ("Ⓐकि", "-क-"),
        (&"é".repeat(60), &"é".repeat(50)),
    ] {
        assert_eq!(of(&format!("/srv/{folder}")).name, name);
    }
    assert_eq!(shop.renamed("night").map(|night| night.key()), Some("night-9bd7cace".into()));
    assert!(["", "a b", &"a".repeat(51)].iter().all(|name| shop.renamed(name).is_none()));
    assert_eq!(Identity::stored("shop-9bd7cace", "shop", &shop.hash), Some(shop.clone()));
    let unusable = [
        ("shop-00000000", "shop", shop.hash.clone()),
        ("shop-9bd7cace", "shop", shop.hash[..63].into()),
        ("shop-9bd7cace", "shop", format!("{:.63}G", shop.hash)),
        ("a b-9bd7cace", "a b", shop.hash),
    ];
    assert!(unusable.iter().all(|(key, name, hash)| Identity::stored(key, name, hash).is_none()));
    assert_eq!(sha256_hex(b"abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!(sha256_u64(b"abc"), 0xba78_16bf_8f01_cfea);
}
