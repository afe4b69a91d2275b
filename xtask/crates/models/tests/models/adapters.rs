//! The layouts of LoRA and textual inversion.

use opsheet_models::{Report, inspect, inspect_bytes};

use crate::build::safetensors;
use crate::sample;

fn summary(report: &Report) -> String {
    let lora = report.lora.as_ref().unwrap();
    format!(
        "{} {} {:?} {}",
        lora.layout,
        lora.algorithm,
        lora.ranks,
        lora.base_model.as_deref().unwrap_or("?")
    )
}

type Tensors<'t> = &'t [(&'t str, &'t [u64])];

fn of(tensors: Tensors<'_>) -> Report {
    inspect_bytes(&safetensors(tensors)).unwrap()
}

#[test]
fn the_trainers_files_give_layout_rank_and_base() {
    for (name, expected) in [
        ("peft", "peft lora {2} ?"),
        ("diffusers.safetensors", "diffusers lora {4} SD 1"),
        ("kohya_converted.safetensors", "kohya lora {4} SD 1"),
        ("kohya_sdxl.safetensors", "kohya lora {2} SDXL"),
        ("lycoris_loha.safetensors", "lycoris loha {2} SD 1"),
        ("lycoris_lokr.safetensors", "lycoris lokr {2} SD 1"),
    ] {
        assert_eq!(summary(&inspect(&sample(&format!("lora/{name}"))).unwrap()), expected);
    }
}

#[test]
fn less_common_names_are_known_too() {
    for (pattern, [down, up], width, expected) in [
        (
            "mid_block.attentions.0.attn2.processor.to_v_lora.*.weight",
            ["down", "up"],
            1024,
            "diffusers lora {8} SD 2",
        ),
        ("double_blocks.0.processor.qkv_lora1.*.weight", ["down", "up"], 3072, "diffusers lora {8} Flux"),
        (
            "transformer.single_transformer_blocks.0.to_q.*.weight",
            ["lora_A", "lora_B"],
            3072,
            "diffusers lora {8} Flux",
        ),
        (
            "text_encoder.text_model.encoder.layers.0.self_attn.q_proj.lora_linear_layer.*.weight",
            ["down", "up"],
            768,
            // SDXL, SD 3 and Flux have this text encoder too.
            "diffusers lora {8} ?",
        ),
        (
            "transformer.transformer_blocks.0.attn.to_q.*.weight",
            ["lora_A", "lora_B"],
            1536,
            "diffusers lora {8} SD 3",
        ),
        (
            "diffusion_model.double_blocks.0.img_attn_qkv.*.weight",
            ["lora_A", "lora_B"],
            3072,
            "peft lora {8} HunyuanVideo",
        ),
        (
            "lora_unet_mid_block_attentions_0_transformer_blocks_3_attn1_to_q.*.weight",
            ["lora_down", "lora_up"],
            1280,
            "kohya lora {8} SDXL",
        ),
        ("base_model.model.q_proj.*.default.weight", ["lora_A", "lora_B"], 768, "peft lora {8} ?"),
        // The width says nothing outside a U-Net.
        ("blocks.0.attn2.to_k.*.weight", ["lora_down", "lora_up"], 2048, "kohya lora {8} ?"),
    ] {
        let report = of(&[(&pattern.replace('*', down), &[8, width]), (&pattern.replace('*', up), &[16, 8])]);
        assert_eq!(summary(&report), expected, "{pattern}");
    }
    assert_eq!(
        summary(&of(&[
            ("q.lora_a", &[64, 8]),
            ("q.lora_b", &[8, 64]),
            ("v.lora_a", &[4, 64]),
            ("v.lora_b", &[64, 4])
        ])),
        "peft lora {4, 8} ?"
    );
}

#[test]
fn a_text_encoder_narrows_the_base_and_never_overrules_the_rest() {
    let base = |layers: &[(&str, u64)]| {
        let mut factors = Vec::new();
        for &(layer, width) in layers {
            factors.push((format!("{layer}.lora_down.weight"), [4, width]));
            factors.push((format!("{layer}.lora_up.weight"), [width, 4]));
        }
        let tensors: Vec<_> = factors.iter().map(|(name, shape)| (name.as_str(), &shape[..])).collect();
        of(&tensors).lora.unwrap().base_model
    };
    let clip = ("lora_te1_text_model_encoder_layers_0_self_attn_q_proj", 768);
    let t5 = ("lora_te3_encoder_block_0_layer_0_SelfAttention_q", 4096);

    assert_eq!(base(&[clip, t5]), None);
    assert_eq!(base(&[clip, t5, ("lora_unet_double_blocks_0_img_attn_qkv", 3072)]).as_deref(), Some("Flux"));
}

#[test]
fn what_only_resembles_an_adapter_gets_no_tag() {
    let square: &[u64] = &[4, 4];
    let whole = ["a.lora_A.weight", "a.lora_B.weight", "a.weight", "b.weight", "c.weight", "d.weight"]
        .map(|name| (name, square));
    let cases: [(Tensors<'_>, _); 4] = [
        (&[("a.lora_down.weight", square)], None),
        (&[("mlp.down.weight", square), ("mlp.up.weight", square)], None),
        (&whole, Some("mostly other weights")),
        (&[("boat", &[2, 768])], Some("is unknown")),
    ];
    for (tensors, doubt) in cases {
        let report = of(tensors);
        assert_eq!(report.tags, ["format:safetensor"]);
        assert_eq!(
            report.warnings.first().map(|warning| warning.contains(doubt.unwrap())),
            doubt.map(|_| true)
        );
    }
}

#[test]
fn an_inversion_may_have_a_tensor_for_each_vector() {
    let found = of(&[("<boat>", &[1024]), ("<boat>_1", &[1024])]).inversion.unwrap();
    assert_eq!((found.token.as_deref(), found.vectors, found.base_model), (Some("<boat>"), 2, Some("SD 2")));
}
