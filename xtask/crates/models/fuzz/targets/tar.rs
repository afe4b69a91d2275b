#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| opsheet_models_fuzz::with_magic(data, 257, b"ustar"));
