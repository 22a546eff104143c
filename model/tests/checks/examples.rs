//! What the models' small numbers can't show: the real timeouts and limits, and plain lookups.

use mcp_guide::machine::replica::{self, Row, Terms};
use mcp_guide::machine::tasks::{Task, Topic};
use mcp_guide::machine::*;
use mcp_guide::root::Form;

const HOUR: Millis = 3_600_000;

fn bind(number: u64) -> [Input; 3] {
    let request = RequestId(number);
    [
        Input::BeginBind {
            request,
            era: Era::Modern,
            connection: None,
            form: Form::Absolute,
            fresh: InteractionId(number),
        },
        Input::Request {
            request,
            step: Step::Commit { binding: Binding { generation: Generation(number), root: 1, name: 1 } },
        },
        Input::Request { request, step: Step::Finish },
    ]
}

fn run(process: Process, now: Millis, inputs: impl IntoIterator<Item = Input>) -> Process {
    inputs.into_iter().fold(process, |process, input| transition(process, Event { now, input }).0)
}

/// [LIFE-6]
#[test]
fn one_sweep_expires_a_batch_after_an_hour() {
    let process = run(Process::new(Rules::new(Transport::Http)), 0, (1..=100).flat_map(bind));
    let ended = |now| run(process.clone(), now, [Input::Sweep]).interactions.values().filter(|it| it.ended).count();
    assert_eq!((ended(HOUR - 1), ended(HOUR)), (0, 64));
}

/// [SEND-6]
#[test]
fn a_retry_is_due_at_the_first_minute_that_is_half_a_minute_away() {
    let rules = Rules::new(Transport::Http);
    assert_eq!([0, 30_000, 30_001].map(|now| delivery::retry_at(now, &rules)), [60_000, 60_000, 120_000]);
}

/// [LIFE-8] [LIFE-3]
#[test]
fn a_subscription_sees_only_a_live_session_of_its_era() {
    let (id, process) = (InteractionId(1), run(Process::new(Rules::new(Transport::Http)), 0, bind(1)));
    assert_eq!(
        process.watched(id, Era::Modern, HOUR - 1),
        Some(SessionKey { interaction: id, generation: Generation(1) })
    );
    assert_eq!(process.watched(id, Era::Modern, HOUR), None);
    assert_eq!(process.watched(id, Era::Handshake, 0), None);
    assert_eq!(run(process, 0, [Input::Shutdown]).watched(id, Era::Modern, 0), None);
}

/// [TEAM-7]
#[test]
fn a_row_is_due_at_its_first_lease_deadline_or_its_idle_limit() {
    let terms = Terms { rules: Rules::new(Transport::Http), lease_timeout: 30 };
    let mut row = Row::default();
    assert_eq!(row.due(&terms.rules), None);
    let dues = bind(1).map(|input| {
        row = replica::transition(row.clone(), &terms, Event { now: 5, input }).0;
        row.due(&terms.rules)
    });
    assert_eq!(dues, [Some(35), Some(35), Some(5 + HOUR)]);
    assert_eq!(replica::transition(row.clone(), &terms, Event { now: 6, input: Input::Sweep }), (row, Vec::new()));
}

/// [TASK-1]
#[test]
fn every_instruction_has_a_built_in_template() {
    let tasks = [
        Task::Startup,
        Task::Onboarding,
        Task::UriGuide,
        Task::Handoff,
        Task::ClientInfo,
        Task::Workflow,
        Task::OpenSpecCli,
        Task::OpenSpecProject,
    ];
    for topic in tasks.iter().flat_map(|task| task.topics()).chain([&Topic::Probe]) {
        assert!(mcp_guide_model::file(&format!("src/library/{}.mustache", topic.template())).exists(), "{topic:?}");
    }
}

/// [AUDIT-2]
#[test]
fn a_story_names_the_requirement_behind_a_refusal() {
    let [begin, commit, _] = bind(1);
    let arrive = Input::Arrive {
        request: RequestId(2),
        era: Era::Handshake,
        named: Named::Id(InteractionId(1)),
        connection: None,
        needs_project: true,
    };
    let mut process = Process::new(Rules::new(Transport::Http));
    let told = [begin, commit, arrive].map(|input| {
        let (event, effects);
        event = Event { now: 7, input };
        (process, effects) = transition(process.clone(), event.clone());
        story::tell(&event, &effects)
    });
    assert_eq!(
        told[1],
        "at 7 ms, request 1 has its configuration, and commits: interaction 1 is established; Session 1 of interaction 1 is now current"
    );
    assert_eq!(
        told[2],
        "at 7 ms, request 2 (Handshake) arrives naming interaction 1: it is refused, because the id has expired or belongs to the other era (ERA-2, LIFE-6)"
    );
}
