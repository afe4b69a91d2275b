#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let module = b"\x80\x02c__torch__\nGate\n)\x81}b.";
    opsheet_models_fuzz::zipped(&[
        ("m/data.pkl", module),
        ("m/constants.pkl", b")."),
        ("m/code/__torch__.py", data),
    ]);
});
