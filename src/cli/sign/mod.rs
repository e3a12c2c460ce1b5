mod draft;
mod screen;

use std::path::PathBuf;

use countersign::approval::TrustedKey;
use countersign::decision::{Ask, Choice, Record, offer_for_resource};
use countersign::gate::{Answer, DryRunOptions, Observer, find_decision, ledgers_of};
use countersign::governance::{Signatory, Trust, TrustedState};
use countersign::json::{self, Arena, Limit, parse_amount};
use countersign::policy::Capability;
use countersign::store::{self, Home, PrivateKey, files, identity_from_name};
use countersign::time::{DAY, Duration};
use countersign::{Error, Result};

use self::draft::Draft;
use self::screen::Known;
use super::common::{Global, KeyArgs, as_decision_id, check_whole_id, explained, parsed};
use super::output::Page;
use super::{Outcome, pending, prompt};

#[derive(clap::Args)]
pub struct Args {
    /// A request, a refusal, an approval-needed event, or a refusal's id [default: choose from `pending`]
    #[arg(value_name = "FILE|DECISION-ID", conflicts_with = "capability")]
    subject: Option<PathBuf>,
    /// With no request at hand: approve this action on --resource-id. Nothing is asked
    #[arg(long, requires = "resource_id", value_parser = parsed::<Capability>, conflicts_with_all = ["policy", "signal"])]
    capability: Option<Capability>,
    /// What the action may be done to, such as an order's id
    #[arg(long, requires = "capability", value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    resource_id: Option<String>,
    /// Approve any request for the resource up to this amount, instead of exactly this one
    #[arg(long, value_name = "N", allow_hyphen_values = true, value_parser = |text: &str| explained(parse_amount(text)))]
    max_amount: Option<f64>,
    /// Work out what to sign from this policy instead of the one in effect
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Which approval signal to sign, if several are needed
    #[arg(long, value_name = "NAME")]
    signal: Option<String>,
    /// How long the approval lasts; a day at most
    #[arg(long, default_value = "15m", value_parser = parsed::<Duration>)]
    ttl: Duration,
    /// The same, in seconds
    #[arg(long, conflicts_with = "ttl", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    ttl_seconds: Option<u32>,
    /// Sign as this person [default: from governance, or else the key file's name]
    #[arg(long, value_name = "PERSON")]
    approver_id: Option<String>,
    /// Sign under this key id [default: likewise]
    #[arg(long, value_name = "ID")]
    key_id: Option<String>,
    #[command(flatten)]
    key: KeyArgs,
    /// Write the approval to this new file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Don't ask; what is signed is still shown
    #[arg(long)]
    yes: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let ttl = self.ttl_seconds.map_or(self.ttl, Duration::seconds);
        if ttl > DAY {
            return Err(Error::input(format!("an approval lasts a day at most, not {}", ttl.in_words()))
                .with_help("pass `--ttl 24h` or less")
                .into());
        }
        self.out.as_deref().filter(|path| !files::is_dash(path)).map_or(Ok(()), files::check_vacant)?;
        let (state, arena) = (global.load_if_any()?, Arena::new());
        let ask = match self.capability.is_none().then(|| self.find_ask(global, state.as_ref(), &arena)).transpose()? {
            Some(None) => return Ok(Answer::Yes),
            found => found.flatten(),
        };
        let key = self.key.open(state.as_ref())?;
        let (who, trusted) = self.identify(&key, state.as_ref())?;
        let choice =
            Choice { person: &who.person, signal: self.signal.as_deref(), max_amount: self.max_amount, key: trusted };

        let (policy, dir) = (self.policy.as_deref().map(files::read_policy).transpose()?, global.find_state());
        let home = dir.as_ref().map(|_| Home::of_user()).transpose()?;
        let now = store::now();
        let draft = Observer::new(dir.as_ref().zip(home.as_ref())).look(|sight| {
            let cx = sight.context(DryRunOptions { policy: policy.as_ref(), ..DryRunOptions::default() }, &arena);
            let offer = match (&ask, self.capability.as_ref().zip(self.resource_id.as_deref())) {
                (Some(ask), _) => {
                    ask.offer(choice, &cx).map_err(|error| blame_old_state(error, ask, state.as_ref()))?
                }
                (None, Some((capability, resource))) => offer_for_resource(capability.as_str(), resource, choice, &cx)?,
                (None, None) => return Err(Error::input("there is nothing to sign")),
            };
            if cx.now >= now + ttl {
                return Err(Error::refused(format!("the gate's time is {}, when this would have expired", cx.now))
                    .with_help("set this machine's clock right or, if it was wrong before, replace the gate"));
            }
            let approved_at =
                ask.as_ref().and_then(|ask| ask.request).map_or(Ok(None), |request| sight.last_approval(&request))?;
            let known = Known { state: state.is_some(), policy_file: policy.is_some(), approved_at };
            screen::show(ask.as_ref(), &offer, known);
            Draft::new(offer, &who, now, ttl, &arena)
        })?;
        if ask.is_some() && !self.yes {
            prompt::confirm(&format!("Sign {}?", draft.terms))?;
        }
        if store::now() >= now + ttl {
            return Err(Error::refused("the time that was shown has passed, so nothing was signed")
                .with_help("run this again")
                .into());
        }
        draft.sign(&*key.signer, self.out.as_deref())
    }

    /// `None` if there was nothing to choose from.
    fn find_ask<'a>(&self, global: &Global, state: Option<&TrustedState>, arena: &'a Arena) -> Result<Option<Ask<'a>>> {
        let parse = |text: &str| Ask::read(json::parse(arena.alloc_str(text).as_bytes(), Limit::RECORD, arena)?);
        let Some(subject) = &self.subject else {
            return self.pick(global, arena)?.map(|text| parse(&text)).transpose();
        };
        let Some(prefix) = as_decision_id(subject) else {
            let value = files::read_json(subject, Limit::RECORD, arena)?;
            return Ask::read(value).map(Some).map_err(|error| error.at(files::name(subject)));
        };
        let elsewhere = |error: Error| {
            error.with_help("away from the gate, give the refusal as a file: the mail's attachment, or what `decide --format json` printed")
        };
        let state =
            state.ok_or_else(|| elsewhere(Error::input("a decision's id means nothing without the gate's ledger")))?;
        let ask = parse(&find_decision(&mut ledgers_of(state, &Home::of_user()?).map_err(elsewhere)?, prefix)?[0])?;
        check_whole_id(prefix, ask.refusal.unwrap_or_default(), self.yes).map(|()| Some(ask))
    }

    fn pick(&self, global: &Global, arena: &Arena) -> Result<Option<String>> {
        if self.yes {
            return Err(
                Error::input("`--yes` needs to be told what to sign").with_help("give a file or a decision's id")
            );
        }
        prompt::require_terminal("which request to sign", "a file or a decision's id, with `--yes`")?;
        let mut waiting = pending::waiting(global)?;
        let label = |text: &String| Ok(pending::row(&Record::parse(text.as_bytes(), arena)?).join("  "));
        let choices: Vec<String> = waiting.iter().map(label).collect::<Result<_>>()?;
        if choices.is_empty() {
            let mut page = Page::default();
            page.line("Nothing waits for a signature.");
            page.eprint();
            return Ok(None);
        }
        Ok(Some(waiting.swap_remove(prompt::choose("Which request? (arrows, then Enter; Esc to leave)", &choices)?)))
    }

    /// Who signs and, if there is a state, what it lets their key do.
    fn identify<'s>(
        &self,
        key: &PrivateKey,
        state: Option<&'s TrustedState>,
    ) -> Result<(Signatory, Option<&'s TrustedKey>)> {
        let public = key.signer.public_key();
        let (person, key_id) =
            state.and_then(|state| state.identify(&public)).map(|who| (who.person, who.key_id)).unzip();
        let (person, key_id) = (self.approver_id.clone().or(person), self.key_id.clone().or(key_id));
        let who = identity_from_name(key.path.as_deref(), person.as_deref(), key_id.as_deref());
        let who = who.ok_or_else(|| {
            Error::input("nothing says whose key this is").with_help("pass `--approver-id` and `--key-id`")
        })?;
        let Some(state) = state else { return Ok((who, None)) };
        let why = match state.key(&who.person, &who.key_id)?.filter(|known| known.public_key == public) {
            Some(known) if !known.revoked => return Ok((who, Some(known))),
            Some(_) => "has been revoked",
            None => "is not trusted",
        };
        Err(Error::refused(format!(
            "this key {why} as `{}` of `{}`, so its approvals would be refused",
            who.key_id, who.person
        ))
        .with_help("an admin can add a key with `countersign propose key`"))
    }
}

fn blame_old_state(error: Error, ask: &Ask<'_>, state: Option<&TrustedState>) -> Error {
    match ask.record.as_ref().zip(state) {
        Some((record, state)) if state.line_number(record.header.governance_head).is_none() => {
            error.with_help("the gate has a newer state than this one: pull it, and try again")
        }
        _ => error,
    }
}
