#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| chatpipe_broker::fuzzing::envelope(data));
