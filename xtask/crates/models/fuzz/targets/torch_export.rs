#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    opsheet_models_fuzz::zipped(&[("a/archive_format", b"pt2"), ("a/models/model.json", data)]);
});
