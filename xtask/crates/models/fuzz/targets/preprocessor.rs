//! The preprocessor of C++.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = opsheet_source::cpp::preprocess_text(text);
});
