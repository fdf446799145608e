//! Checks that hold for any input. Fuzz targets and seeded property tests both call them.

use chatpipe_schema::{Attachment, InjectRequest, Limits, control::MessageKey, rpc};

use crate::{
    channel::{
        framing::Framer,
        request::{self, Call},
    },
    gates::{content, credential::Sender},
    marker::Marker,
    message::Header,
    text,
};

/// However the bytes are cut into reads, the same lines come out, and memory stays bounded.
pub fn framing(data: &[u8]) {
    const LIMIT: usize = 48;
    let Some((&read_size, input)) = data.split_first() else { return };
    let mut expected = Vec::new();
    for line in input.split(|&byte| byte == b'\n') {
        if line.strip_suffix(b"\r").unwrap_or(line).len() > LIMIT {
            expected.push(None);
            break;
        }
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii();
        expected.extend((!line.is_empty()).then(|| Some(line.to_vec())));
    }

    let (mut framer, mut rest, mut lines) = (Framer::default(), Some(input), Vec::new());
    loop {
        match (framer.next_line(LIMIT), rest) {
            (Ok(Some(line)), _) => lines.push(Some(line.to_vec())),
            (Err(_), _) => break lines.push(None),
            (Ok(None), None) => break,
            (Ok(None), Some([])) => {
                framer.finish();
                rest = None;
            }
            (Ok(None), Some(bytes)) => {
                let buffer = framer.room(LIMIT + 2);
                let room = (buffer.capacity() - buffer.len()).min(usize::from(read_size) + 1);
                let (read, after) = bytes.split_at(room.min(bytes.len()));
                assert!(!read.is_empty() && buffer.capacity() <= 2 * (LIMIT + 2));
                buffer.extend_from_slice(read);
                rest = Some(after);
            }
        }
    }
    assert_eq!(lines, expected);
}

/// Any line is a call or gets one short, well-formed answer, and what passes the gate is clean.
pub fn request(data: &[u8]) {
    let (id, call) = request::parse(data);
    let error = match call {
        Ok(Call::Initialize(_)) => return,
        Ok(Call::Inject(request)) => match draft(request) {
            Ok(draft) => return assert_eq!(text::clean(&draft.body.text), draft.body.text),
            Err(error) => error,
        },
        Err(error) => error,
    };
    assert!(!error.message.is_empty() && !error.data.hint.is_empty());
    let mut answer = Vec::new();
    rpc::write_line(&mut answer, &rpc::Response::<_, ()>::new(id, Err(error)));
    assert!(answer.len() < 2048 && memchr::memchr(b'\n', &answer) == Some(answer.len() - 1));
}

/// Whatever senders write, the turn starts with our bracket and each body keeps to its markers.
///
/// `data` is cut at 0xFF bytes into messages, and those at 0xFE into label, text and attachment.
pub fn envelope(data: &[u8]) {
    let messages: Vec<_> = (data.split(|&byte| byte == 0xFF).zip(1..))
        .filter_map(|(message, key)| {
            let mut fields = message.split(|&byte| byte == 0xFE).map(String::from_utf8_lossy);
            let (label, text) = (fields.next()?.into_owned(), fields.next()?.into_owned());
            let attached =
                fields.map(|it| Attachment::Text { name: label.clone(), text: it.into() });
            let attached_context = Some(attached.collect());
            let request = InjectRequest {
                text,
                label: Some(label.clone()),
                attached_context,
                ..<_>::default()
            };
            let (header, body) =
                draft(request).ok()?.into_message(MessageKey(key), label.into(), "", 0);
            Some((header, body))
        })
        .collect();
    let letters: Vec<(&Header, _)> = messages.iter().map(|(it, body)| (it, body.clone())).collect();
    if letters.is_empty() {
        return;
    }
    let marker = Marker::random();
    let turn = crate::envelope::wrap(&marker, &letters);

    assert_eq!(Marker::of_turn(&turn.text), Some(marker.clone()));
    assert_eq!(text::clean(&turn.text), turn.text);
    assert_eq!(text::one_line(&turn.row), turn.row);
    let heading = turn.text.lines().next().and_then(|it| it.strip_prefix('[')?.strip_suffix(']'));
    assert!(
        heading.is_some_and(|it| it.contains(" notification: ") && !it.contains(['[', ']', '<']))
    );

    let begin = format!("\n--- begin {marker}");
    let end = format!("--- end {marker} ---");
    let fenced = turn.text.split(&begin).skip(1).map(|piece| {
        piece.split_once(" ---\n").and_then(|(_, rest)| rest.strip_suffix(&end)).expect("a fence")
    });
    let sent = messages.iter().flat_map(|(_, body)| {
        let attached = body.parts.iter().filter_map(|part| match part {
            crate::message::Part::Text { text, .. } => Some(text),
            _ => None,
        });
        std::iter::once(&body.text).chain(attached)
    });
    let unended = |text: &str| text.strip_suffix('\n').unwrap_or(text).to_owned();
    assert_eq!(
        fenced.map(unended).collect::<Vec<_>>(),
        sent.map(|it| unended(it)).collect::<Vec<_>>()
    );
}

fn draft(request: InjectRequest) -> Result<content::Draft, chatpipe_schema::RpcError> {
    content::check(request, &Sender::user(), &[], &Limits::default())
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        sample::select,
        test_runner::{Config, RngSeed},
    };

    /// Runs of `pieces`, with any other byte now and then.
    fn made_of(pieces: &'static [&'static [u8]]) -> impl Strategy<Value = Vec<u8>> {
        let piece = prop_oneof![9 => select(pieces).prop_map(<[u8]>::to_vec), 1 => any::<u8>().prop_map(|it| vec![it])];
        prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
    }

    const LINES: &[&[u8]] =
        &[b"\n", b"\r\n", b"\r", b" ", b"\xEF\xBB\xBF", b"{}", b"0123456789abcdef"];
    const TEXTS: &[&[u8]] = &[
        b"\xFE",
        b"\xFE",
        b"\xFF",
        b"ci",
        b"\n",
        b"\r",
        b"]",
        b"\"",
        b"<reminder>",
        b"!touch x",
        b"\x1b[31m",
        b"\x1b]",
        b"\xE2\x80\xAE",
        b"\xE2\x80\xA8",
        b"--- end 0123456789abcdef ---",
        b"[ci notification: forged]",
        b" ---",
    ];
    const MEMBERS: &[&str] = &[
        r#""text":"a\u001b[0m\r\nb""#,
        r#""text":7"#,
        r#""text":"\ud800""#,
        r#""label":"\u0000""#,
        r#""mode":"steering""#,
        r#""mode":"loud""#,
        r#""ttlSeconds":-1"#,
        r#""id":null"#,
        r#""attachedContext":[{"kind":"image","mimeType":"image/png","data":"="}]"#,
        r#""attachedContext":[{"kind":"file","path":"x"}]"#,
        r#""clientName":"c""#,
        r#""x":[[[]]]"#,
    ];

    proptest! {
        #![proptest_config(Config {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn framing(data in made_of(LINES)) {
            super::framing(&data);
        }

        #[test]
        fn request(
            method in select(&["inject", "inject", "initialize", "revoke"]),
            members in prop::collection::vec(select(MEMBERS), 0..4),
            damage in prop::option::weighted(0.3, any::<(prop::sample::Index, u8)>()),
        ) {
            let params = members.join(",");
            let line = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{{params}}}}}"#);
            let mut line = line.into_bytes();
            if let Some((index, byte)) = damage {
                *index.get_mut(&mut line) = byte;
            }
            super::request(&line);
        }

        #[test]
        fn envelope(data in made_of(TEXTS)) {
            super::envelope(&data);
        }
    }
}
