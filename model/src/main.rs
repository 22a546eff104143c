#![forbid(unsafe_code)]

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use clap::Parser;
use mcp_guide_model::system::{Bounds, Core, Coverage, Scenario, System, scenarios};
use mcp_guide_model::table::Table;
use mcp_guide_model::{closure, file, generated, guardrails, hooks, machines, offers};
use stateright::Model;

/// The model checks of mcp-guide.
#[derive(Parser)]
enum Command {
    /// Search every state of each machine and scenario
    Check {
        #[arg(long, value_enum, default_value = "default")]
        bounds: Bounds,
        /// Just this scenario
        scenario: Option<String>,
        /// Write a counterexample here; under model/regressions it is a test
        #[arg(long)]
        save: Option<PathBuf>,
    },
    /// Search the core under any input, to a fixed point
    Closure {
        /// The larger sizes
        #[arg(long)]
        deep: bool,
    },
    /// Open stateright's explorer on a scenario, at http://localhost:3000
    Explore { scenario: String },
    /// Write the diagrams and the traceability table of spec/
    Update,
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Check { bounds, scenario, save } => check(bounds, scenario.as_deref(), save),
        Command::Closure { deep } => {
            (if deep { closure::DEEP } else { closure::DEFAULT }).into_iter().try_for_each(|size| {
                let start = Instant::now();
                closure::check(size, Core::SHIPPED).map(|states| {
                    println!("{:14} {states:>9} states {:>7.1} s", size.name, start.elapsed().as_secs_f64())
                })
            })
        }
        Command::Explore { scenario } => find(&scenario, Bounds::Default).map(|scenario| {
            println!("http://localhost:3000");
            System::new(scenario, Arc::default()).checker().serve("localhost:3000");
        }),
        Command::Update => generated().and_then(|files| {
            files
                .iter()
                .try_for_each(|(path, text)| std::fs::write(file(path), text).map_err(|error| error.to_string()))
        }),
    };
    outcome.inspect_err(|reason| eprintln!("{reason}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn find(name: &str, bounds: Bounds) -> Result<Scenario, String> {
    Scenario::named(name, bounds).ok_or_else(|| {
        format!("the scenarios are {:?}", Vec::from_iter(scenarios::all(bounds).iter().map(|scenario| scenario.name)))
    })
}

fn check(bounds: Bounds, only: Option<&str>, save: Option<PathBuf>) -> Result<(), String> {
    let (coverage, is_deep) = (Arc::new(Coverage::default()), bounds == Bounds::Deep);
    for (name, check, _) in machines::ALL.iter().filter(|_| only.is_none()) {
        println!("{name:12} {:>11} states", check(Table::load(name))?);
    }
    for scenario in hooks::SCENARIOS.iter().chain(is_deep.then_some(&hooks::DEEP)).filter(|_| only.is_none()) {
        println!("{:12} {:>11} states", scenario.name, hooks::check(*scenario, hooks::Core::SHIPPED)?);
    }
    if only.is_none() {
        for scenario in guardrails::SCENARIOS.into_iter().chain(is_deep.then_some(guardrails::DEEP)) {
            println!("{:12} {:>11} states", scenario.name, guardrails::check(scenario, guardrails::Core::SHIPPED)?);
        }
        println!("{:12} {:>11} states", "offers", offers::check(hooks::Core::SHIPPED.transition, is_deep)?);
    }
    for scenario in only.map_or(Ok(scenarios::all(bounds)), |name| find(name, bounds).map(|scenario| vec![scenario]))? {
        let (system, start) = (System::new(scenario, coverage.clone()), Instant::now());
        let states = system.check(std::thread::available_parallelism().map_or(2, usize::from)).map_err(|found| {
            let saved = save.as_ref().map(|path| std::fs::write(path, format!("{:#}\n", serde_json::json!(found))));
            format!(
                "In the scenario {}:\n{}\n{}",
                found.scenario,
                system.replay(&found.actions).0,
                saved.and_then(Result::err).map(|error| error.to_string()).unwrap_or_default()
            )
        })?;
        println!("{:12} {states:>11} states {:>7.1} s", system.scenario.name, start.elapsed().as_secs_f64());
    }
    Some(coverage.gaps())
        .filter(|gaps| !gaps.is_empty() && only.is_none() && bounds != Bounds::Small)
        .map_or(Ok(()), |gaps| Err(gaps.join("\n")))
}
