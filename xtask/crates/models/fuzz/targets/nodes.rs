#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(network) = opsheet_models::network_of_bytes(data)
        && let Ok(steps) = opsheet_verdict::infer(&network)
    {
        // Each node of the main graph is a step, unless it calls a function.
        assert!(steps.len() >= network.graph.nodes.len() || !network.functions.is_empty());
    }
});
