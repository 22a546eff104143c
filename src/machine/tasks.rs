//! What the server says first. Each task is a function from a [`Cue`] to what it [`Want`]s:
//! `spec/tasks.md`. [TASK-1]

use serde::{Deserialize, Serialize};

use super::time::Millis;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Task {
    Startup,
    Onboarding,
    UriGuide,
    Handoff,
    ClientInfo,
    Workflow,
    OpenSpecCli,
    OpenSpecProject,
    OpenSpecData,
}

/// An instruction, named by what it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Topic {
    Probe,
    Startup,
    Onboarding,
    UriGuide,
    Handoff,
    ClientOs,
    ClientDetail,
    WorkflowSetup,
    WorkflowReminder,
    OpenSpecCli,
    OpenSpecProject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reply {
    ClientOs,
    ClientDetail,
    WorkflowState,
    OpenSpecCli,
    OpenSpecProject,
    OpenSpecData,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Timer {
    Start,
    FirstReminder,
    NextReminder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Delays {
    pub start: Millis,
    pub first_reminder: Millis,
    pub next_reminder: Millis,
}

impl Delays {
    pub fn of(self, timer: Timer) -> Millis {
        match timer {
            Timer::Start => self.start,
            Timer::FirstReminder => self.first_reminder,
            Timer::NextReminder => self.next_reminder,
        }
    }
}

/// A task that the project's flags call for. `stamp` changes when those flags do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Enabled {
    pub task: Task,
    pub stamp: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cue {
    Started,
    Due(Timer),
    Answered(Reply),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Want {
    Queue(Topic),
    Acknowledge(Topic),
    /// Accept this reply, once.
    Await(Reply),
    /// Replaces the task's timer.
    Wake(Timer),
}

impl Topic {
    /// Higher goes first. [PROBE-1]
    pub fn priority(self) -> u8 {
        match self {
            Self::Probe => 2,
            Self::Startup => 1,
            _ => 0,
        }
    }

    /// Whether the instruction asks for a reply.
    pub fn is_tracked(self) -> bool {
        !matches!(self, Self::Startup | Self::Onboarding | Self::UriGuide | Self::Handoff)
    }

    /// Whether an unanswered instruction is sent again. The probe is not, since it has a deadline instead.
    pub fn is_retried(self) -> bool {
        self.is_tracked() && self != Self::Probe
    }

    /// Returns the path of the topic's template, relative to the docroot and without a suffix.
    pub fn template(self) -> &'static str {
        match self {
            Self::Probe => "_system/_filesystem-probe",
            Self::Startup => "_system/_startup",
            Self::Onboarding => "_system/_onboard_prompt",
            Self::UriGuide => "_system/_guide-uri",
            Self::Handoff => "_system/_handoff-context",
            Self::ClientOs => "_context/client-context-setup",
            Self::ClientDetail => "_context/client-context-detailed",
            Self::WorkflowSetup => "_workflow/monitoring-setup",
            Self::WorkflowReminder => "_workflow/monitoring-reminder",
            Self::OpenSpecCli => "_openspec/openspec-check",
            Self::OpenSpecProject => "_openspec/openspec-project-check",
        }
    }
}

impl Task {
    /// Returns the task's instructions, which are withdrawn when the task stops.
    pub fn topics(self) -> &'static [Topic] {
        match self {
            Self::Startup => &[Topic::Startup],
            Self::Onboarding => &[Topic::Onboarding],
            Self::UriGuide => &[Topic::UriGuide],
            Self::Handoff => &[Topic::Handoff],
            Self::ClientInfo => &[Topic::ClientOs, Topic::ClientDetail],
            Self::Workflow => &[Topic::WorkflowSetup, Topic::WorkflowReminder],
            Self::OpenSpecCli => &[Topic::OpenSpecCli],
            Self::OpenSpecProject => &[Topic::OpenSpecProject],
            Self::OpenSpecData => &[],
        }
    }

    pub fn wants(self, cue: Cue) -> &'static [Want] {
        use {Cue::*, Want::*};
        match (self, cue) {
            (Self::Startup, _) => &[Queue(Topic::Startup)],
            (Self::Onboarding, _) => &[Queue(Topic::Onboarding)],
            (Self::UriGuide, _) => &[Queue(Topic::UriGuide)],
            (Self::Handoff, Started) => &[Wake(Timer::Start)],
            (Self::Handoff, Due(_) | Answered(_)) => &[Queue(Topic::Handoff)],
            (Self::ClientInfo, _) => client_info(cue),
            (Self::Workflow, _) => workflow(cue),
            (Self::OpenSpecCli, _) => openspec_cli(cue),
            (Self::OpenSpecProject, _) => openspec_project(cue),
            // Commands ask for these replies, so the task only listens.
            (Self::OpenSpecData, _) => &[Await(Reply::OpenSpecData)],
        }
    }
}

fn client_info(cue: Cue) -> &'static [Want] {
    use Want::*;
    match cue {
        Cue::Started => &[Wake(Timer::Start)],
        Cue::Due(_) => &[Queue(Topic::ClientOs), Await(Reply::ClientOs)],
        Cue::Answered(Reply::ClientOs) => {
            &[Acknowledge(Topic::ClientOs), Queue(Topic::ClientDetail), Await(Reply::ClientDetail)]
        }
        Cue::Answered(_) => &[Acknowledge(Topic::ClientDetail)],
    }
}

fn workflow(cue: Cue) -> &'static [Want] {
    use Want::*;
    match cue {
        // Workflow commands also ask for the state file, so the task accepts the file from the start.
        Cue::Started => &[Await(Reply::WorkflowState), Wake(Timer::Start)],
        Cue::Due(Timer::Start) => &[Queue(Topic::WorkflowSetup), Wake(Timer::FirstReminder)],
        Cue::Due(Timer::FirstReminder | Timer::NextReminder) => {
            &[Queue(Topic::WorkflowReminder), Wake(Timer::NextReminder)]
        }
        // A file that was just sent needs no reminder, so the timer starts again.
        Cue::Answered(_) => &[
            Acknowledge(Topic::WorkflowSetup),
            Acknowledge(Topic::WorkflowReminder),
            Await(Reply::WorkflowState),
            Wake(Timer::NextReminder),
        ],
    }
}

fn openspec_cli(cue: Cue) -> &'static [Want] {
    use Want::*;
    match cue {
        Cue::Started => &[Wake(Timer::Start)],
        Cue::Due(_) => &[Queue(Topic::OpenSpecCli), Await(Reply::OpenSpecCli)],
        Cue::Answered(_) => &[Acknowledge(Topic::OpenSpecCli)],
    }
}

fn openspec_project(cue: Cue) -> &'static [Want] {
    use Want::*;
    match cue {
        Cue::Started | Cue::Due(_) => &[Queue(Topic::OpenSpecProject), Await(Reply::OpenSpecProject)],
        Cue::Answered(_) => &[Acknowledge(Topic::OpenSpecProject)],
    }
}
