//! The values of a result's `error_type`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorType {
    ConfigRead,
    ConfigWrite,
    FileRead,
    InvalidName,
    InvalidSession,
    MaxSizeExceeded,
    NoProject,
    NotFound,
    OpenSpec,
    Project,
    ProjectLoad,
    SafeguardPrevented,
    Save,
    Security,
    SessionExpiring,
    Template,
    Unavailable,
    Unexpected,
    Unknown,
    Validation,
}

/// In the order of the variants.
const NAMES: [(ErrorType, &str); 20] = [
    (ErrorType::ConfigRead, "config_read_error"),
    (ErrorType::ConfigWrite, "config_write_error"),
    (ErrorType::FileRead, "file_read_error"),
    (ErrorType::InvalidName, "invalid_name"),
    (ErrorType::InvalidSession, "invalid_session"),
    (ErrorType::MaxSizeExceeded, "max_size_exceeded"),
    (ErrorType::NoProject, "no_project"),
    (ErrorType::NotFound, "not_found"),
    (ErrorType::OpenSpec, "openspec_error"),
    (ErrorType::Project, "project_error"),
    (ErrorType::ProjectLoad, "project_load_error"),
    (ErrorType::SafeguardPrevented, "safeguard_prevented"),
    (ErrorType::Save, "save_error"),
    (ErrorType::Security, "security_error"),
    (ErrorType::SessionExpiring, "session_expiring"),
    (ErrorType::Template, "template_error"),
    (ErrorType::Unavailable, "unavailable"),
    (ErrorType::Unexpected, "unexpected_error"),
    (ErrorType::Unknown, "unknown"),
    (ErrorType::Validation, "validation_error"),
];

impl ErrorType {
    pub(crate) fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, known)| *known == name).map(|(error_type, _)| *error_type)
    }
}

#[test]
fn each_type_has_its_own_name() {
    for (error_type, name) in NAMES {
        assert_eq!((error_type.name(), ErrorType::named(name)), (name, Some(error_type)));
    }
}
