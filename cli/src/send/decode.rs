//! Turns a stream of bytes into text that holds no token.

use std::borrow::Cow;

use chatpipe_broker::text::{SHORTEST_HIDDEN_TOKEN, hide};
use chatpipe_schema::Token;
use encoding_rs::Encoding;

/// Decodes one stream, wherever its reads happen to split it.
pub struct Decoder {
    decoder: encoding_rs::Decoder,
    tokens: Vec<Token>,
    text: String,
    /// How much of `text` was returned. The rest may be the start of a token.
    returned: usize,
    malformed: bool,
    warned: bool,
}

impl Decoder {
    /// A decoder that reads `encoding`, unless the stream starts with a byte order mark.
    pub fn new(encoding: &'static Encoding, tokens: &[Token]) -> Self {
        let (decoder, mut tokens) = (encoding.new_decoder(), tokens.to_vec());
        tokens.retain(|token| token.expose().len() >= SHORTEST_HIDDEN_TOKEN);
        Self { decoder, tokens, text: String::new(), returned: 0, malformed: false, warned: false }
    }

    /// The text that `bytes` complete. An empty slice ends the stream.
    pub fn decode(&mut self, bytes: &[u8]) -> &str {
        let last = bytes.is_empty();
        self.text.drain(..self.returned);
        self.text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).expect("a small read"));
        let (_, _, malformed) = self.decoder.decode_to_string(bytes, &mut self.text, last);
        self.malformed |= malformed;
        if let Cow::Owned(text) = hide(&self.text, &self.tokens) {
            self.text = text;
        }
        let held = self.tokens.iter().map(|token| overlap(&self.text, token.expose())).max();
        self.returned = self.text.len() - held.filter(|_| !last).unwrap_or(0);
        &self.text[..self.returned]
    }

    /// What to tell the user, once, if some bytes were not text.
    pub fn take_warning(&mut self) -> Option<String> {
        let encoding = self.decoder.encoding().name();
        (self.malformed && !std::mem::replace(&mut self.warned, true)).then(|| {
            format!(
                "some input is not valid {encoding}, and the chat gets \u{FFFD} in its place. \
                 Name the encoding with --encoding, such as utf-16le, gbk or windows-1252."
            )
        })
    }
}

/// The length of the longest start of `token` that `text` ends with.
fn overlap(text: &str, token: &str) -> usize {
    let mut lengths = token.char_indices().map(|(length, _)| length).rev();
    lengths.find(|&length| text.ends_with(&token[..length])).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "0123456789abcdef构";

    fn decode(bytes: &[u8], read_size: usize) -> (String, bool) {
        let mut decoder = Decoder::new(encoding_rs::UTF_8, &[TOKEN.into(), "short".into()]);
        let mut text = String::new();
        for chunk in bytes.chunks(read_size).chain([&[][..]]) {
            text += decoder.decode(chunk);
        }
        (text, decoder.take_warning().is_some())
    }

    #[test]
    fn no_split_between_reads_shows_a_token_or_breaks_a_character() {
        let text = format!("short 👩 0{TOKEN}{TOKEN}\n0123");
        let utf16: Vec<u8> =
            format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            for read_size in 1..=bytes.len() {
                let expected = "short 👩 0[token][token]\n0123".to_owned();
                assert_eq!(decode(bytes, read_size), (expected, false), "{read_size}");
            }
        }
    }

    #[test]
    fn a_stray_byte_costs_one_character() {
        assert_eq!(decode(b"a\xffb\xe6", 1), ("a\u{FFFD}b\u{FFFD}".to_owned(), true));
    }
}
