//! `matches`: the part of JavaScript's regular expressions that runs in linear time.
//!
//! Syntax that JavaScript and the `regex` crates read differently is refused, not guessed at.

use std::ops::Range;

use regex_automata::meta::Regex;
use regex_syntax::ast::{self, AssertionKind, Ast, ClassPerlKind, ClassSet, ClassSetItem, GroupKind, LiteralKind};
use regex_syntax::hir::Hir;

/// The most characters and classes that a pattern may have once its repetitions are written out.
/// Counted by us, so that what loads doesn't depend on a library's version.
const MAX_SIZE: u64 = 20_000;

const SPACE: &str = r"\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}";
const DOT: &str = r"[^\n\r\x{2028}\x{2029}]";

#[derive(Debug)]
pub struct Pattern {
    pub source: String,
    pub hir: Hir,
    pub size: u64,
    regex: Regex,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, String> {
        let ast = ast::parse::Parser::new().parse(source).map_err(|error| error.kind().to_string())?;
        let mut rewrite = Rewrite { source, edits: Vec::new() };
        let size = rewrite.visit(&ast)?;
        if size > MAX_SIZE {
            return Err(format!("with its repetitions written out it is longer than {MAX_SIZE} characters"));
        }
        let hir = regex_syntax::parse(&rewrite.finish()).map_err(|_| "it is nested too deeply")?;
        let config =
            Regex::config().nfa_size_limit(None).which_captures(regex_automata::nfa::thompson::WhichCaptures::Implicit);
        let regex = Regex::builder().configure(config).build_from_hir(&hir).map_err(|error| error.to_string())?;
        Ok(Self { source: source.to_owned(), hir, size, regex })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }
}

/// Spells out what JavaScript means by its shorthands.
struct Rewrite<'a> {
    source: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl Rewrite<'_> {
    /// Returns the size of `ast`.
    fn visit(&mut self, ast: &Ast) -> Result<u64, String> {
        match ast {
            Ast::Empty(_) => {}
            Ast::Literal(literal) => self.literal(literal)?,
            Ast::Dot(span) => self.replace(span, DOT.to_owned()),
            Ast::ClassPerl(class) => self.shorthand(class),
            Ast::Assertion(assertion) => match assertion.kind {
                AssertionKind::StartLine | AssertionKind::EndLine => {}
                AssertionKind::WordBoundary => self.replace(&assertion.span, r"(?-u:\b)".to_owned()),
                AssertionKind::NotWordBoundary => self.replace(&assertion.span, r"(?-u:\B)".to_owned()),
                _ => return Err(self.foreign(&assertion.span)),
            },
            Ast::ClassBracketed(class) => {
                let ambiguous =
                    ["[]", "[^]", "[--", "[^--"].iter().any(|start| self.text(&class.span).starts_with(start));
                match &class.kind {
                    ClassSet::Item(item) if !ambiguous => return self.class_item(item),
                    _ => return Err(self.foreign(&class.span)),
                }
            }
            Ast::Repetition(repetition) => {
                if matches!(*repetition.ast, Ast::Repetition(_)) || self.text(&repetition.op.span).contains(' ') {
                    return Err(self.foreign(&repetition.span));
                }
                let times = match repetition.op.kind {
                    ast::RepetitionKind::Range(
                        ast::RepetitionRange::Exactly(n)
                        | ast::RepetitionRange::AtLeast(n)
                        | ast::RepetitionRange::Bounded(_, n),
                    ) => n.max(1),
                    _ => 1,
                };
                return Ok(self.visit(&repetition.ast)?.saturating_mul(times.into()));
            }
            Ast::Group(group) => match &group.kind {
                GroupKind::NonCapturing(flags) if !flags.items.is_empty() => return Err(self.foreign(&group.span)),
                GroupKind::CaptureName { starts_with_p: true, .. } => return Err(self.foreign(&group.span)),
                _ => return self.visit(&group.ast),
            },
            Ast::Alternation(choice) => return self.visit_all(&choice.asts),
            Ast::Concat(sequence) => return self.visit_all(&sequence.asts),
            Ast::Flags(_) | Ast::ClassUnicode(_) => return Err(self.foreign(ast.span())),
        }
        Ok(1)
    }

    fn visit_all(&mut self, parts: &[Ast]) -> Result<u64, String> {
        parts.iter().try_fold(0, |size: u64, part| Ok(size.saturating_add(self.visit(part)?)))
    }

    /// A class counts once, and once more for each eight things that it lists.
    fn class_item(&mut self, item: &ClassSetItem) -> Result<u64, String> {
        match item {
            ClassSetItem::Empty(_) => {}
            ClassSetItem::Literal(literal) => self.literal(literal)?,
            ClassSetItem::Range(range) => self.literal(&range.start).and(self.literal(&range.end))?,
            ClassSetItem::Perl(class) => self.shorthand(class),
            ClassSetItem::Union(union) => {
                union.items.iter().try_for_each(|item| self.class_item(item).map(drop))?;
                return Ok(1 + union.items.len() as u64 / 8);
            }
            ClassSetItem::Ascii(_) | ClassSetItem::Unicode(_) | ClassSetItem::Bracketed(_) => {
                return Err(self.foreign(item.span()));
            }
        }
        Ok(1)
    }

    fn literal(&self, literal: &ast::Literal) -> Result<(), String> {
        match literal.kind {
            LiteralKind::HexBrace(_)
            | LiteralKind::HexFixed(ast::HexLiteralKind::UnicodeLong)
            | LiteralKind::Special(ast::SpecialLiteralKind::Bell) => Err(self.foreign(&literal.span)),
            _ => Ok(()),
        }
    }

    fn shorthand(&mut self, class: &ast::ClassPerl) {
        let members = match class.kind {
            ClassPerlKind::Digit => "0-9",
            ClassPerlKind::Word => "0-9A-Za-z_",
            ClassPerlKind::Space => SPACE,
        };
        self.replace(&class.span, format!("[{}{members}]", if class.negated { "^" } else { "" }));
    }

    fn replace(&mut self, span: &ast::Span, with: String) {
        self.edits.push((span.start.offset..span.end.offset, with));
    }

    fn text(&self, span: &ast::Span) -> &str {
        &self.source[span.start.offset..span.end.offset]
    }

    fn foreign(&self, span: &ast::Span) -> String {
        format!("`{}` is not supported, because JavaScript would read it differently", self.text(span))
    }

    fn finish(self) -> String {
        let (mut pattern, mut done) = (String::new(), 0);
        for (range, with) in &self.edits {
            pattern.extend([&self.source[done..range.start], with]);
            done = range.end;
        }
        pattern + &self.source[done..]
    }
}
