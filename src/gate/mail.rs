//! The email that asks for a signature.

use std::time::Duration;

use lettre::message::header::ContentType;
use lettre::message::{Attachment, Mailboxes, MultiPart, SinglePart};
use lettre::{Message, SmtpTransport, Transport};

use crate::decision::{Ask, Record};
use crate::governance::is_loopback;
use crate::text::visible;
use crate::time::Time;

const MAX_SUBJECT: usize = 200;

/// `approved_at` is when the same intent was last approved, if it was.
pub fn send(
    url: &str,
    from: &str,
    to: &str,
    record: &Record<'_>,
    approved_at: Option<Time>,
    patience: Duration,
) -> Result<(), String> {
    let message = compose(from, to, record, approved_at)?;
    // Unless told otherwise, neither the password nor the request crosses a network in the clear.
    let needs_tls = url.starts_with("smtp:") && !url.contains("tls=") && !is_loopback(url);
    let url = if needs_tls {
        format!("{url}{}tls=required", if url.contains('?') { '&' } else { '?' })
    } else {
        url.to_owned()
    };
    // The library's own message could repeat the password.
    let transport = SmtpTransport::from_url(&url)
        .map_err(|_| "`COUNTERSIGN_SMTP_URL` is not an `smtp://` or `smtps://` address")?;
    transport.timeout(Some(patience)).build().send(&message).map(drop).map_err(|error| error.to_string())
}

fn compose(from: &str, to: &str, record: &Record<'_>, approved_at: Option<Time>) -> Result<Message, String> {
    let ask = Ask::read(record.whole).map_err(|error| error.to_string())?;
    let wanted = ask.stated.first().map(|demand| demand.in_words()).unwrap_or_default();
    // A mail program would decode `=?…?=` into any text at all.
    let subject = visible(&format!("Approval needed: {} {wanted}", ask.action)).replace("=?", "= ?");
    let file = format!("refusal-{}.json", record.header.decision_id);

    let mut lines = vec![
        format!("An agent asks for {} under {} {}.", ask.action, record.policy("name"), record.policy("version")),
        String::new(),
    ];
    lines.extend(
        ask.request.iter().flat_map(|request| request.details()).map(|(name, value)| format!("  {name}: {value}")),
    );
    lines.extend(approved_at.map(|at| format!("Take care: this same request was approved at {}.", at.plain())));
    lines.extend([
        String::new(),
        format!("It was refused: {}", record.text("reason")),
        String::new(),
        "To read the request again and approve it, save the attachment and run:".into(),
        String::new(),
        format!("  countersign sign {file}"),
        String::new(),
        "Then give the approval to the agent. To leave the request refused, do nothing.".into(),
    ]);
    let text: String = lines.iter().map(|line| visible(line) + "\n").collect();

    let sender = from.parse().map_err(|error| format!("`COUNTERSIGN_MAIL_FROM` is not an address: {error}"))?;
    let recipients: Mailboxes =
        to.parse().map_err(|error| format!("`COUNTERSIGN_MAIL_TO` is not a list of addresses: {error}"))?;
    let json = ContentType::parse("application/json").map_err(|error| error.to_string())?;
    let parts = MultiPart::mixed()
        .singlepart(SinglePart::plain(text))
        .singlepart(Attachment::new(file).body(record.whole.canonical().into_bytes(), json));
    let message = recipients.into_iter().fold(Message::builder().from(sender), |message, to| message.to(to));
    message
        .subject(&subject[..subject.floor_char_boundary(MAX_SUBJECT)])
        .multipart(parts)
        .map_err(|error| error.to_string())
}
