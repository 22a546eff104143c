//! Every input that the interpreter's duties allow in a state.

use mcp_guide::machine::tasks::Reply;
use mcp_guide::machine::*;
use mcp_guide::root::Form;

use super::size::Size;
use crate::system::Core;

const FORMS: [Form; 3] = [Form::Absolute, Form::Shorthand, Form::Relative];

/// Each with the number of the caller whose request it is.
pub fn inputs(process: &Process, size: Size, core: Core) -> Vec<(Option<u64>, Input)> {
    let mut all = vec![Input::Sweep, Input::Shutdown];
    if size.transport == Transport::Stdio {
        all.extend([Input::ProbeTimer, Input::ProbeCreated { ok: true }, Input::ProbeCreated { ok: false }]);
    }
    for it in process.interactions.values() {
        let ended = |(generation, ok)| Input::DisposalEnded {
            session: SessionKey { interaction: it.id, generation: Generation(generation) },
            ok,
        };
        all.extend([(1, true), (2, true), (2, false)].map(ended));
    }
    let mut all = Vec::from_iter(all.into_iter().map(|input| (None, input)));
    // A request that holds no lease is in no state, so one stands for all.
    let newcomer = (1..=size.requests).map(RequestId).find(|request| !process.index.requests.contains_key(request));
    for caller in 1..=size.interactions {
        let own = newcomer.map(|request| of_a_newcomer(process, size, core, caller, request)).unwrap_or_default();
        all.extend(
            own.into_iter()
                .chain([Input::Closed { connection: ConnectionId(caller) }])
                .map(|input| (Some(caller), input)),
        );
    }
    for (&request, id) in &process.index.requests {
        all.extend(of_a_holder(process, size, request, *id).into_iter().map(|input| (Some(id.0), input)));
    }
    all
}

fn of_a_newcomer(process: &Process, size: Size, core: Core, caller: u64, request: RequestId) -> Vec<Input> {
    // An id was looked up earlier, so it may be gone.
    let ids =
        (1..=size.interactions).map(|id| (core.named)(&size.owner(caller), Some((InteractionId(id), &size.owner(id)))));
    let (names, mut all) = (Vec::from_iter(ids.chain([Named::Nothing, Named::Unknown])), Vec::new());
    let by_pwd = process.rules.use_pwd.then_some((Era::Modern, Some(ConnectionId::PWD)));
    for (era, connection) in
        [Era::Modern, Era::Handshake].map(|era| (era, Some(ConnectionId(caller)))).into_iter().chain(by_pwd)
    {
        all.extend(names.iter().map(|&named| Input::Arrive { request, era, named, connection, needs_project: true }));
        let fresh = Some(InteractionId(caller)).filter(|id| !process.interactions.contains_key(id));
        // Where the caller's own number is in use, only a bind that its connection refuses can be told.
        let is_refused = era == Era::Handshake && process.index.connections.contains_key(&ConnectionId(caller));
        let fresh = fresh.or(is_refused.then_some(InteractionId(99)));
        all.extend(
            fresh
                .into_iter()
                .flat_map(|fresh| FORMS.map(|form| Input::BeginBind { request, era, connection, form, fresh })),
        );
    }
    all.extend([Step::Finish, Step::BeginSwitch { form: Form::Absolute }].map(|step| Input::Request { request, step }));
    all
}

fn of_a_holder(process: &Process, size: Size, request: RequestId, id: InteractionId) -> Vec<Input> {
    let it = &process.interactions[&id];
    let mut steps = vec![Step::Abort, Step::Sent, Step::SendFailed, Step::Blank, Step::Finish];
    steps.extend(FORMS.map(|form| Step::BeginSwitch { form }));
    // The current Session's root is 1 and its name 2.
    steps.extend(
        [(1, 2), (1, 1), (2, 2), (2, 1)]
            .map(|(root, name)| Step::Commit { binding: Binding { generation: Generation(3), root, name } }),
    );
    let replies = [Reply::WorkflowState, Reply::OpenSpecProject].into_iter().filter(|_| size.flags.len() > 1);
    steps.extend(replies.flat_map(|reply| [true, false].map(|valid| Step::Reply { reply, valid })));
    // The eighth duty.
    if it.sessions().all(|session| session.queue.reserved_by(request).is_none()) {
        steps.extend(size.flags.iter().flat_map(|enabled| {
            [false, true].map(|is_agent_host| Step::Collect {
                extension: request.0 == 1,
                is_agent_host,
                enabled: enabled.to_vec(),
            })
        }));
    }
    let mut all = Vec::from_iter(steps.into_iter().map(|step| Input::Request { request, step }));
    all.extend(
        [(true, false), (false, true), (false, false)]
            .map(|(matches, is_padded)| Input::ProbeReply { request, matches, is_padded })
            .into_iter()
            .filter(|_| size.transport == Transport::Stdio),
    );
    all.push(Input::BeginBind {
        request,
        era: it.era,
        connection: it.connection,
        form: Form::Absolute,
        fresh: InteractionId(99),
    });
    all
}
