//! The real binary, driven as hosts drive it. One program, so that it is linked once.
#![cfg(unix)]

#[macro_use]
mod support;

mod audit;
mod commands;
mod config;
mod content;
mod databases;
mod delivery;
mod faults;
mod forms;
mod hooks;
mod http;
mod install;
mod layout;
mod library;
mod limits;
mod notices;
mod oauth;
mod properties;
mod released;
mod replicas;
mod rmcp_client;
mod rules;
mod search;
mod sessions;
mod shared;
mod stalls;
mod stdio;
mod tasks;
mod teams;
mod tools;
mod words;
