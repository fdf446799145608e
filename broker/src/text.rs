//! Makes senders' text safe to show, changing as little as that takes.

use std::{borrow::Cow, fmt};

use chatpipe_schema::Token;
use serde::{Deserialize, Deserializer, de};

/// The most characters in a summary.
pub const SUMMARY_CHARS: usize = 80;

/// A shorter token could be an ordinary word, and hiding it would garble the text.
pub const SHORTEST_HIDDEN_TOKEN: usize = 16;

/// Removes terminal escapes, progress redraws, control characters and bidirectional overrides, and
/// ends lines with a line feed alone.
///
/// Lines are cleaned one by one, so an unfinished escape cannot swallow the rest of the text.
pub fn clean(text: &str) -> Cow<'_, str> {
    if is_clean(text) {
        return Cow::Borrowed(text);
    }
    let mut cleaned = String::with_capacity(text.len());
    for (index, line) in text.split('\n').enumerate() {
        if index > 0 {
            cleaned.push('\n');
        }
        if is_clean(line) {
            cleaned.push_str(line);
            continue;
        }
        let start = cleaned.len();
        // A terminal shows the last redraw of a line that draws anything.
        for redraw in line.rsplit('\r') {
            draw(redraw, &mut cleaned);
            if cleaned.len() > start {
                break;
            }
        }
    }
    Cow::Owned(cleaned)
}

/// Appends what `redraw` shows. Text that follows backspaces replaces what they went back over.
fn draw(redraw: &str, cleaned: &mut String) {
    let start = cleaned.len();
    let mut back = 0;
    for run in redraw.split('\x08') {
        let pieces = anstream::adapter::strip_str(run);
        let mut shown = pieces.flat_map(str::chars).filter(|&c| !is_removed(c)).peekable();
        if shown.peek().is_some() {
            let replaced = cleaned[start..].chars().rev().take(std::mem::take(&mut back));
            cleaned.truncate(cleaned.len() - replaced.map(char::len_utf8).sum::<usize>());
            cleaned.extend(shown);
        }
        back += 1;
    }
}

/// Cleans `text` and puts it on one line, with single spaces between its words.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in clean(&text.replace('\r', " ")).split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}

/// The start of clean `text` on one line, in at most `max_chars` characters.
pub fn preview(text: &str, max_chars: usize) -> String {
    let words = text.split_whitespace();
    let mut chars = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut preview: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        preview.pop();
        preview.push('…');
    }
    preview
}

/// The first line of clean `text` that is not blank, in at most [`SUMMARY_CHARS`] characters.
pub fn summary(text: &str) -> String {
    preview(text.trim_start().lines().next().unwrap_or_default(), SUMMARY_CHARS)
}

/// Escapes one line so that Markdown shows it as written, with no link, image, icon or markup.
pub fn escape_markdown(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len() * 2);
    for c in line.chars() {
        if c.is_ascii_punctuation() {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `text` with `[token]` in place of each of `tokens`.
pub fn hide<'a>(text: impl Into<Cow<'a, str>>, tokens: &[Token]) -> Cow<'a, str> {
    let mut text = text.into();
    for token in tokens.iter().map(Token::expose).filter(|it| it.len() >= SHORTEST_HIDDEN_TOKEN) {
        if memchr::memmem::find(text.as_bytes(), token.as_bytes()).is_some() {
            text = text.replace(token, "[token]").into();
        }
    }
    text
}

/// A JSON string that may hold half a surrogate pair, as JavaScript's do when they are cut short.
#[derive(Clone, Debug, Default)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }

        deserializer.deserialize_bytes(Visitor)
    }
}

fn is_clean(text: &str) -> bool {
    // Most text is plain ASCII, and a loop with no early exit is one that the compiler vectorises.
    let plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    text.bytes().fold(true, |all, byte| all & plain(byte)) || !text.chars().any(is_removed)
}

fn is_removed(c: char) -> bool {
    let bidi_override = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    bidi_override || (c.is_control() && c != '\n' && c != '\t')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleaning_removes_only_what_a_terminal_would_hide() {
        for (input, expected) in [
            ("plain\ttext\n构建失败 👩‍💻\n", "plain\ttext\n构建失败 👩‍💻\n"),
            ("\x1b[1;31merror\x1b[0m: bad", "error: bad"),
            ("one\r\ntwo\r\r\n", "one\ntwo\n"),
            ("10%\r50%\r\x1b[Kdone\r\x1b[0m\nnext", "done\nnext"),
            ("got 10%\x08\x08\x0899%\x08\x08\x08\nwait |\x08/\x08好\x08done", "got 99%\nwait done"),
            ("kept\n\x08\x08N\x08NO\x08O", "kept\nNO"),
            ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\", "link"),
            ("\x1b]0;unfinished title\nkept", "\nkept"),
            ("a\u{202E}b\u{2066}c\u{9b}d\0e", "abcde"),
        ] {
            assert_eq!(clean(input), expected, "{input:?}");
        }
    }

    #[test]
    fn labels_and_summaries_are_one_short_line() {
        assert_eq!(one_line(" a\rb\n\x1b[31mc\u{2028}d "), "a b c d");
        assert_eq!(summary("\n \n first  line \nsecond"), "first line");
        assert_eq!(summary(&"长".repeat(80)), "长".repeat(80));
        assert_eq!(summary(&"长".repeat(81)), "长".repeat(79) + "…");
    }

    #[test]
    fn markdown_is_escaped() {
        assert_eq!(escape_markdown("[a](b) *c*"), r"\[a\]\(b\) \*c\*");
    }
}
