//! Other people's text, made safe to show, and small pieces of English.

use std::borrow::Cow;
use std::fmt::Display;

/// Whether a character can't be seen, or changes how its neighbours are drawn.
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}'..='\u{1160}' | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{fffe}'..='\u{ffff}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// The whole text, with each hidden character written as JSON would escape it.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => shown.extend(c.escape_default()),
            c if is_hidden(c) => shown.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            c => shown.push(c),
        }
    }
    shown.into()
}

/// "did you mean `x`?", if one of the candidates is a likely typo away.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    // The distance is quadratic in the length, and nobody mistypes a name this long.
    if typed.len() > 64 {
        return None;
    }
    let typed = typed.to_lowercase();
    let near = candidates.into_iter().take(1000).filter(|name| name.len() <= 64);
    let (distance, best) = near.map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name)).min()?;
    (distance <= typed.len().div_ceil(3)).then(|| format!("did you mean `{best}`?"))
}

/// "1 rule", "2 rules".
pub fn count(n: impl Display, noun: &str) -> String {
    let n = n.to_string();
    match noun.strip_suffix("cy") {
        _ if n == "1" => format!("1 {noun}"),
        Some(stem) => format!("{n} {stem}cies"),
        None => format!("{n} {noun}s"),
    }
}

/// "a", "a and b", "a, b and c", with `last` in place of "and".
pub fn list(items: impl IntoIterator<Item = impl Display>, last: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((end, rest)) if !rest.is_empty() => format!("{} {last} {end}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// As [`list`], with each item in backticks.
pub fn names(items: impl IntoIterator<Item = impl Display>, last: &str) -> String {
    list(items.into_iter().map(|item| format!("`{item}`")), last)
}

/// Gives a type that has `Display` and `FromStr` the same form in JSON.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                text.parse().map_err(|error: $crate::Error| serde::de::Error::custom(error.in_full()))
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Shows each variant of a plain enum by its name in JSON.
macro_rules! display_as_in_json {
    ($($type:ty),*) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}
pub(crate) use display_as_in_json;
