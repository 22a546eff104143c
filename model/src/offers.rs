//! One hook at a time around the shipped briefing machine, with texts that contain each other, that
//! the host loads or the model writes, and that pass the budget. It holds B1, B2, B5 and B6.

use std::collections::{BTreeMap, BTreeSet};

use mcp_guide::machine::briefing::{Briefing, Effect, Event, Limits, Part, Unbriefed, Via};
use mcp_guide::machine::offer::{LEFT_OUT_BYTES, NOTE_FRAME_BYTES, Need, Offer, Owner};
use stateright::{Checker, Model, Property};

pub type Transition = fn(Limits, Briefing, Event) -> (Briefing, Vec<Effect>);

/// Sizes are in these, so that a note is about as large as a piece.
const UNIT: usize = NOTE_FRAME_BYTES;
const LIMITS: Limits =
    Limits { refusals: 3, returns: 1, sweep_files: 1, sweep_bytes: UNIT, note_bytes: UNIT, ..Limits::SHIPPED };

/// `SHORT` and `COPY` have the same lines, and `LONG` has those and more. `COPY` is a pack's.
const SHORT: u64 = 1;
const COPY: u64 = 2;
const LONG: u64 = 3;
/// The rules of each of three files.
const FILES: [&[u64]; 3] = [&[COPY, SHORT], &[COPY, LONG, SHORT, OWN], &[COPY, OWN]];
/// A rule of the repository that no other holds. Its one paragraph is the first of `LONG` too.
const OWN: u64 = 4;

fn contains(holder: u64, text: u64) -> bool {
    holder != text && matches!((holder, text), (SHORT | COPY | LONG, SHORT | COPY))
}

/// What stays the same through a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Setting {
    heading: usize,
    room: usize,
    budget: usize,
    host_loads_long: bool,
    may_hold: bool,
}

/// What really happened to the model is kept apart from the machine's belief.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    setting: Setting,
    state: Briefing,
    /// For each text, how many pieces are in the history, and how many were when this turn began.
    sent: BTreeMap<u64, usize>,
    read: BTreeMap<u64, usize>,
    /// The texts that each note names.
    notes: BTreeMap<u64, Vec<u64>>,
    /// The texts whose shared paragraph is in the history, in full.
    with_paragraph: BTreeSet<u64>,
    /// A command's changes have had no return.
    has_run_command: bool,
    broken: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Start,
    Read(usize),
    Write(usize),
    /// The model writes the file that holds this text, anew or by an edit.
    Author {
        text: u64,
        is_edit: bool,
    },
    Shell,
    /// The message that held this text never reached the model.
    Lose(u64),
    Stop {
        changed: &'static [usize],
    },
    Turn,
    Compact,
}

fn pieces(text: u64) -> usize {
    if text == LONG { 2 } else { 1 }
}

fn is_whole(history: &BTreeMap<u64, usize>, text: u64) -> bool {
    history.get(&text) >= Some(&pieces(text))
}

impl World {
    fn offer(&self, files: &[usize], is_start: bool) -> Offer {
        let texts = Vec::from_iter(
            [COPY, LONG, SHORT, OWN].into_iter().filter(|text| files.iter().any(|file| FILES[*file].contains(text))),
        );
        let need = |&text: &u64| Need {
            text,
            origin: text,
            owner: if text == COPY { Owner::Pack } else { Owner::Repository },
            heading: self.setting.heading * UNIT,
            pieces: vec![UNIT; pieces(text)],
            name: 0,
            hosts_pieces: 0,
            shared: Vec::from_iter((text == LONG && texts.contains(&OWN)).then(|| (0, vec![OWN]))),
            is_hosts: is_start && text == LONG && self.setting.host_loads_long,
            holders: texts.iter().copied().filter(|holder| contains(*holder, text)).collect(),
            files: files.iter().copied().filter(|file| FILES[*file].contains(&text)).collect(),
        };
        Offer {
            needs: texts.iter().map(need).collect(),
            room: self.setting.room * UNIT,
            budget: self.setting.budget * UNIT,
        }
    }

    fn require(&mut self, property: &'static str, holds: bool) {
        self.broken = self.broken.or((!holds).then_some(property));
    }

    /// Whether the model has read each text, or one that contains it; or else, with `or_named`, its name.
    fn knows(&self, offer: &Offer, or_named: bool) -> bool {
        let is_named =
            |text| self.notes.iter().any(|(note, texts)| is_whole(&self.read, *note) && texts.contains(&text));
        let is_known = |text| is_whole(&self.read, text) || (or_named && is_named(text));
        offer.needs.iter().all(|need| is_known(need.text) || need.holders.iter().any(|holder| is_known(*holder)))
    }

    fn print(&mut self, offer: &Offer, parts: &[Part], effects: &[Effect]) {
        let need = |text| offer.needs.iter().find(|need| need.text == text);
        let is_short =
            |text| effects.iter().any(|effect| matches!(effect, Effect::Shorten(short, _) if *short == text));
        let saved = |text, from| if is_short(text) && from == 0 { UNIT - LEFT_OUT_BYTES } else { 0 };
        let weight = |part: &Part| {
            need(part.text).map_or(0, |need| need.heading) + (part.to - part.from) * UNIT - saved(part.text, part.from)
        };
        let is_one_piece = parts.iter().map(|part| part.to - part.from).sum::<usize>() <= 1;
        self.require("B6", is_one_piece || parts.iter().map(weight).sum::<usize>() <= offer.room);
        let texts = parts.iter().filter_map(|part| need(part.text));
        self.require(
            "B6",
            texts.map(|need| need.heading + need.pieces.len() * UNIT - saved(need.text, 0)).sum::<usize>()
                <= offer.budget,
        );
        for part in parts {
            let is_held = need(part.text).is_some_and(|it| it.holders.iter().any(|it| is_whole(&self.sent, *it)));
            self.require("B2", !is_held && part.from == self.sent.get(&part.text).copied().unwrap_or(0));
        }
        self.sent.extend(parts.iter().map(|part| (part.text, part.to)));
        let starts = |text| parts.iter().any(|part| part.text == text && part.from == 0);
        self.with_paragraph.extend([OWN, LONG].into_iter().filter(|text| starts(*text) && !is_short(*text)));
        if starts(LONG) {
            // The paragraph is left out exactly if the model has it.
            self.require(
                if is_short(LONG) { "B5" } else { "B2" },
                is_short(LONG) == self.with_paragraph.contains(&OWN),
            );
        }
        let is_named = |text| effects.iter().any(|it| matches!(it, Effect::Name(_, texts) if texts.contains(&text)));
        let own_waits = need(OWN).is_some() && !is_whole(&self.sent, OWN) && !is_named(OWN);
        self.require("B6", !(own_waits && parts.iter().any(|part| part.text == COPY)));
    }
}

/// Each is a number whose bits choose a `Setting`. Between them, the quick ones have every value of each choice.
const QUICK_SETTINGS: [usize; 5] = [13, 19, 24, 41, 46];
const ALL_SETTINGS: usize = 48;

struct Offers(Transition, Vec<usize>);

impl Offers {
    fn step(&self, world: &mut World, event: Event) -> Vec<Effect> {
        let effects;
        (world.state, effects) = (self.0)(LIMITS, std::mem::take(&mut world.state), event);
        effects
    }

    fn hook(&self, world: &mut World, offer: &Offer, event: Event) -> Vec<Effect> {
        let effects = self.step(world, event);
        for effect in &effects {
            match effect {
                Effect::Name(note, texts) => drop(world.notes.insert(*note, texts.clone())),
                Effect::Print(via, parts) => {
                    world.print(offer, parts, &effects);
                    self.step(world, Event::Printed { via: *via, parts: parts.clone() });
                }
                _ => {}
            }
        }
        // Only a note that was sent counts, and forgetting the others keeps the search small.
        world.notes.retain(|note, _| world.sent.contains_key(note));
        effects
    }
}

impl Model for Offers {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        let world = |choice: usize| World {
            setting: Setting {
                heading: choice % 2,
                room: [2, 4][choice / 2 % 2],
                host_loads_long: choice / 4 % 2 == 1,
                may_hold: choice / 8 % 2 == 1,
                budget: [1, 3, 100][choice / 16],
            },
            // What the host loads is known by its first start here, so `met` would only add states.
            state: Briefing { met: BTreeSet::from([SHORT, COPY, LONG, OWN]), ..Briefing::default() },
            sent: BTreeMap::new(),
            read: BTreeMap::new(),
            notes: BTreeMap::new(),
            with_paragraph: BTreeSet::new(),
            has_run_command: false,
            broken: None,
        };
        self.1.iter().copied().map(world).collect()
    }

    fn actions(&self, _: &World, actions: &mut Vec<Action>) {
        actions.extend([Action::Start, Action::Turn, Action::Compact, Action::Shell, Action::Lose(OWN)]);
        actions.extend([Action::Read(0), Action::Write(0), Action::Write(1), Action::Write(2)]);
        actions.extend([false, true].map(|is_edit| Action::Author { text: SHORT, is_edit }));
        actions.extend([&[2][..], &[1, 2]].map(|changed| Action::Stop { changed }));
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let world = &mut Some(world).filter(|world| world.broken.is_none())?.clone();
        let may_hold = world.setting.may_hold;
        match action {
            Action::Start => {
                let offer = world.offer(&[1], true);
                if world.setting.host_loads_long && !is_whole(&world.sent, LONG) {
                    world.sent.insert(LONG, pieces(LONG));
                    world.with_paragraph.insert(LONG);
                }
                self.hook(world, &offer, Event::Start(offer.clone()));
                world.read = world.sent.clone();
            }
            Action::Read(file) => {
                let offer = world.offer(&[file], false);
                self.hook(world, &offer, Event::Read(offer.clone()));
            }
            Action::Write(file) => {
                let offer = world.offer(&[file], false);
                let effects = self.hook(world, &offer, Event::Write { target: 0, offer: offer.clone(), may_hold });
                match effects.last() {
                    Some(Effect::Pass) => world.require("B1", world.knows(&offer, false)),
                    Some(Effect::PassUnbriefed(Unbriefed::TooLarge)) => world.require("B5", world.knows(&offer, true)),
                    Some(Effect::Print(..)) => world.require("B1", may_hold),
                    _ => {}
                }
            }
            Action::Author { text, is_edit } => {
                let before = if is_edit { vec![(text, pieces(text))] } else { Vec::new() };
                self.step(world, Event::Editing { file: text, texts: before });
                self.step(world, Event::Authored { file: text, texts: vec![text], is_by_command: false });
                // An edit shows the model only the lines that it changes.
                if !is_edit || is_whole(&world.sent, text) {
                    world.sent.insert(text, pieces(text));
                    world.read.insert(text, pieces(text));
                }
            }
            Action::Shell => {
                self.step(world, Event::Shell);
                world.has_run_command = true;
            }
            Action::Lose(text) => {
                self.step(world, Event::Lost { texts: vec![text] });
                world.with_paragraph.remove(&text);
                // What leant on the lost text is no longer whole, and may be sent again.
                let leant = world.sent.contains_key(&text) && !world.with_paragraph.contains(&LONG);
                for history in [&mut world.sent, &mut world.read] {
                    history.retain(|other, _| *other != text && !(leant && *other == LONG));
                }
            }
            Action::Stop { changed } => {
                let offer = world.offer(changed, false);
                let may_return = may_hold && world.has_run_command && world.state.returns < LIMITS.returns;
                world.read = world.sent.clone();
                let effects = self.hook(world, &offer, Event::Stop { offer: offer.clone(), may_hold });
                (world.read, world.has_run_command) = (world.sent.clone(), false);
                world.require("B5", !may_return || world.knows(&offer, true));
                world.require("B5", may_return || !matches!(effects.last(), Some(Effect::Print(Via::Return, _))));
            }
            Action::Turn => {
                self.step(world, Event::Turn { key: None });
                world.read = world.sent.clone();
            }
            Action::Compact => {
                // What the host loaded at the start, it keeps.
                let is_kept = world.state.given.get(&LONG).is_some_and(|given| given.via == Via::HostAtStart);
                self.step(world, Event::Compacted);
                world.sent.retain(|text, _| is_kept && *text == LONG);
                world.with_paragraph.retain(|text| is_kept && *text == LONG);
                (world.read, world.notes) = (world.sent.clone(), BTreeMap::new());
            }
        }
        Some(world.clone())
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("briefing", |_, world: &World| world.broken.is_none()),
            Property::sometimes("a note is read", |_, world: &World| {
                world.notes.keys().any(|it| is_whole(&world.read, *it))
            }),
        ]
    }
}

/// The number of states, or the property that breaks and the shortest way there.
pub fn check(transition: Transition, is_deep: bool) -> Result<usize, String> {
    let settings = if is_deep { Vec::from_iter(0..ALL_SETTINGS) } else { QUICK_SETTINGS.into() };
    let finish = stateright::HasDiscoveries::AnyFailures;
    let checker = Offers(transition, settings).checker().finish_when(finish).spawn_bfs().join();
    if let Some(path) = checker.discovery("briefing") {
        let World { broken, setting, .. } = path.last_state().clone();
        return Err(format!("{} breaks with {setting:?} after {:?}", broken.unwrap_or_default(), path.into_actions()));
    }
    checker.discovery("a note is read").map(|_| checker.unique_state_count()).ok_or("no note was ever read".into())
}
