//! What a person's key may do.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::json::{Value, number_text, parse_amount};
use crate::policy::Capability;
use crate::signing::PublicKey;
use crate::text::serde_as_text;
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrustedKey {
    pub key_id: String,
    pub public_key: PublicKey,
    pub admin: bool,
    pub grants: Vec<Grant>,
    pub revoked: bool,
}

/// `paytm:refund,signal=managerApproved,max=25000`, or `github:*`.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    capability: String,
    signal: Option<String>,
    max: Option<f64>,
}

impl TrustedKey {
    pub fn governs(&self) -> bool {
        self.admin && !self.revoked
    }

    /// `value` is the intent's, if the policy's declaration names one.
    pub fn may_sign(&self, capability: &str, signal: &str, value: Option<Value<'_>>) -> bool {
        let within = |max: f64| value.and_then(Value::as_number).is_some_and(|amount| (0.0..=max).contains(&amount));
        self.grants_for(capability, signal).any(|grant| grant.max.is_none_or(within))
    }

    pub fn grants_for(&self, capability: &str, signal: &str) -> impl Iterator<Item = &Grant> {
        let applies = move |grant: &&Grant| grant.reaches(capability) && grant.fills(signal);
        self.grants.iter().filter(|_| !self.revoked).filter(applies)
    }

    /// "admin", then each grant.
    pub fn rights(&self) -> Vec<String> {
        self.admin.then(|| "admin".to_owned()).into_iter().chain(self.grants.iter().map(Grant::to_string)).collect()
    }
}

impl Grant {
    pub fn reaches(&self, capability: &str) -> bool {
        self.capability.strip_suffix('*').map_or(self.capability == capability, |system| capability.starts_with(system))
    }

    /// `None` for a grant of a whole system.
    pub fn action(&self) -> Option<&str> {
        Some(self.capability.as_str()).filter(|name| !name.ends_with('*'))
    }

    pub fn fills(&self, signal: &str) -> bool {
        self.signal.as_ref().is_none_or(|it| it == signal)
    }

    pub fn max(&self) -> Option<f64> {
        self.max
    }
}

impl FromStr for Grant {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |part: &str| {
            Error::input(format!("`{part}` doesn't belong in the grant `{text}`"))
                .with_help("write `paytm:refund,signal=managerApproved,max=25000` or `github:*`; `max` takes no commas")
        };
        let mut parts = text.split(',').map(str::trim);
        let capability = parts.next().unwrap_or_default();
        let named = capability.strip_suffix(":*").map_or(capability.to_owned(), |system| format!("{system}:any"));
        named.parse::<Capability>().map_err(|_| invalid(capability))?;
        let mut grant = Self { capability: capability.to_owned(), signal: None, max: None };
        for part in parts {
            match part.split_once('=') {
                Some(("signal", name)) if grant.signal.is_none() && !name.is_empty() => {
                    grant.signal = Some(name.into())
                }
                Some(("max", amount)) if grant.max.is_none() => grant.max = Some(parse_amount(amount)?),
                _ => return Err(invalid(part)),
            }
        }
        Ok(grant)
    }
}

impl Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.capability)?;
        self.signal.iter().try_for_each(|signal| write!(f, ",signal={signal}"))?;
        self.max.iter().try_for_each(|max| write!(f, ",max={}", number_text(*max)))
    }
}

serde_as_text!(Grant);
