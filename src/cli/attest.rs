use countersign::approval::Observation;
use countersign::gate::Answer;
use countersign::json::{self, Arena, Limit, Value};
use countersign::{Error, Result, store};

use super::Outcome;
use super::common::KeyArgs;
use super::output::print_json;

#[derive(clap::Args)]
pub struct Args {
    /// The source's name in governance
    #[arg(long)]
    source: String,
    /// What is being stated, as the policy names it
    #[arg(long)]
    claim: String,
    /// What it is about, such as an order's id
    #[arg(long, allow_hyphen_values = true)]
    subject: String,
    /// The answer, such as true, 12 or '"gold"'
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    value: String,
    /// A parameter of the intent for which the answer holds
    #[arg(long, value_name = "NAME=JSON")]
    parameter: Vec<String>,
    #[command(flatten)]
    key: KeyArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (arena, mut parameters) = (Arena::new(), Value::EMPTY_OBJECT);
        for parameter in &self.parameter {
            let pair = parameter.split_once('=').filter(|(name, _)| parameters.get(name).is_none());
            let (name, text) =
                pair.ok_or_else(|| Error::input(format!("`{parameter}` is not `NAME=JSON` with a name of its own")))?;
            parameters = parameters.with(name, read(text, &arena)?, &arena);
        }
        let (value, key) = (read(&self.value, &arena)?, self.key.open(None)?);
        let (source, claim, subject, parameters) =
            (&self.source, &self.claim, &self.subject, Some(parameters).filter(|_| !self.parameter.is_empty()));
        let observation = Observation { source, claim, subject, value, parameters, observed_at: store::now() };
        print_json(&observation.sign(&*key.signer)?).map(|()| Answer::Yes)
    }
}

fn read<'a>(text: &'a str, arena: &'a Arena) -> Result<Value<'a>> {
    json::parse(text.as_bytes(), Limit::SIGNED, arena).map_err(|error| {
        Error::input(format!("`{text}` is not JSON: {}", error.message))
            .with_help(r#"a string needs its double quotes, as in '"gold"'"#)
    })
}
