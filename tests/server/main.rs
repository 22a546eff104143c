//! The real binary, driven as hosts drive it. One program, so that it is linked once.
//!
//! What needs a shell, a link, a signal or a database server is for Unix alone.
#![cfg_attr(windows, allow(dead_code, unused_imports, reason = "some helpers serve only those tests"))]

#[macro_use]
mod support;

#[cfg(unix)]
mod audit;
mod commands;
mod config;
mod content;
#[cfg(unix)]
mod databases;
#[cfg(unix)]
mod defaults;
mod delivery;
#[cfg(unix)]
mod faults;
mod forms;
#[cfg(unix)]
mod generated;
#[cfg(unix)]
mod guardrails;
mod hooks;
#[cfg(unix)]
mod http;
mod install;
#[cfg(unix)]
mod layout;
#[cfg(unix)]
mod library;
#[cfg(unix)]
mod limits;
#[cfg(unix)]
mod manual;
mod notices;
#[cfg(unix)]
mod oauth;
#[cfg(unix)]
mod properties;
#[cfg(unix)]
mod released;
#[cfg(unix)]
mod replicas;
mod rmcp_client;
#[cfg(unix)]
mod rollout;
mod rules;
mod search;
mod sessions;
mod shared;
mod snapshots;
#[cfg(unix)]
mod stalls;
mod stdio;
#[cfg(unix)]
mod tasks;
#[cfg(unix)]
mod teams;
mod tools;
#[cfg(windows)]
mod windows;
mod words;
