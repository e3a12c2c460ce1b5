use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use countersign::lint::{Finding, Severity};
use countersign::text::{is_hidden, visible};

use crate::cli::output::Page;

/// How much of a very long line is shown on each side, and how far away another rule may be and still be shown.
const MARGIN: usize = 2000;
const MAX_DISTANCE: usize = 100_000;

/// With the source underlined, if `source` has it.
pub fn finding(page: &mut Page, finding: &Finding, source: &str) {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let (title, path) = (level.primary_title(visible(&finding.message)).id(&finding.code), visible(&finding.file));
    let related = finding.related.iter().filter(|(span, _)| span.start.abs_diff(finding.span.start) < MAX_DISTANCE);
    let spans = || related.clone().map(|(span, _)| span).chain([&finding.span]);
    let group = if source.is_empty() {
        title.element(Origin::path(path))
    } else {
        let window = whole_lines(
            source,
            spans().map(|it| it.start).min().unwrap_or(0),
            spans().map(|it| it.end).max().unwrap_or(0),
        );
        let before = &source[window.start..finding.span.start];
        let place = |span: &Range<usize>| {
            let offset = |at: usize| shown(&source[window.start..at]).len();
            offset(span.start)..offset(span.end)
        };
        let snippet =
            Snippet::source(shown(&source[window.clone()])).line_start(finding.line - before.matches('\n').count());
        let others = related.clone().map(|(span, why)| AnnotationKind::Context.span(place(span)).label(*why));
        title.element(
            snippet.path(path).annotation(AnnotationKind::Primary.span(place(&finding.span))).annotations(others),
        )
    };
    let note = finding
        .witness
        .iter()
        .map(|witness| Level::NOTE.message(visible(&format!("approved anyway: {witness}")).into_owned()));
    let group = group.elements(note).element(Level::HELP.message(visible(&finding.help)));
    page.rendered(&Renderer::styled().render(&[group]));
    page.gap();
}

fn whole_lines(source: &str, start: usize, end: usize) -> Range<usize> {
    let (from, to) =
        (source.floor_char_boundary(start.saturating_sub(MARGIN)), source.ceil_char_boundary(end + MARGIN));
    source[from..start].rfind('\n').map_or(from, |at| from + at + 1)
        ..source[end..to].find('\n').map_or(to, |at| end + at)
}

/// Source keeps its layout, and nothing else that is hidden.
fn shown(source: &str) -> String {
    let mut text = String::with_capacity(source.len());
    for c in source.chars().filter(|c| *c != '\r') {
        match c {
            _ if is_hidden(c) && c != '\n' && c != '\t' => text.push_str(&visible(c.encode_utf8(&mut [0; 4]))),
            _ => text.push(c),
        }
    }
    text
}
