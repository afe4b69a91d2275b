//! From a row to the text that is counted.

use std::fs;

use opsheet_tokens::{Columns, Options, Report, Tokenizer};
use serde_json::{Value, json};

use crate::{check_error, model, tally, tally_with};

fn mapped(row: &Value, mapping: &[(&str, &str)]) -> opsheet_base::Result<Report> {
    let mapping: Vec<_> = mapping.iter().map(|&(role, name)| (role.to_owned(), name.to_owned())).collect();
    tally(&[row.to_string().as_bytes()], &Options { columns: Columns::new(&mapping)?, ..Options::default() })?
        .report(None)
}

#[track_caller]
fn check(row: &Value, mapping: &[(&str, &str)], layout: &str, text: &str) {
    let report = mapped(row, mapping).unwrap();
    assert_eq!((&*report.layouts[0].name, report.tokens.total), (layout, text.len() as u64), "{row}");
}

#[test]
fn each_layout_is_detected_by_its_columns() {
    let user = json!({"role": "user", "content": "Q"});
    let assistant = json!({"role": "assistant", "content": "AA"});
    let cases = [
        (json!({"text": "plain", "id": 1}), "plain text", "plain"),
        (
            json!({"messages": [user, assistant], "system": "SSSS", "text": "no"}),
            "messages",
            "s:SSSS;u:Q;a:AA;",
        ),
        (json!({"messages": json!([user]).to_string()}), "messages", "u:Q;"),
        (json!({"conversation": [{"human": "Q", "assistant": "AA"}]}), "messages", "u:Q;a:AA;"),
        (
            json!({"conversations": [{"from": "system", "value": "S"}, {"from": "gpt", "value": "AA"}], "system": "no"}),
            "ShareGPT",
            "s:S;a:AA;",
        ),
        (json!({"instruction": "I", "input": "XXXX", "output": "AA"}), "Alpaca", "u:I\nXXXX;a:AA;"),
        (json!({"instruction": "I", "input": "", "output": "AA"}), "Alpaca", "u:I;a:AA;"),
        (
            json!({"query": "Q", "answers": ["AA", "no"], "history": [["H", "BBBB"]]}),
            "query and response",
            "u:H;a:BBBB;u:Q;a:AA;",
        ),
        (json!({"prompt": "Q", "chosen": "AA", "rejected": "no"}), "preference pairs", "u:Q;a:AA;"),
        (json!({"prompt": "no", "chosen": [user, assistant]}), "preference pairs", "u:Q;a:AA;"),
        (json!({"messages": [user], "chosen": assistant}), "preference pairs", "u:Q;a:AA;"),
        (
            json!({"tools": "[{\"n\": 1}]", "conversations": [{"from": "function_call", "value": "{\"n\":2}"}, {"from": "observation", "value": "R"}]}),
            "ShareGPT",
            r#"[{"n": 1}]a:[{"type": "function", "function": {"n": 2}}];t:R;"#,
        ),
        (
            json!({"messages": [{"role": "assistant", "content": null, "tool_calls": [1]}]}),
            "messages",
            "a:None[1];",
        ),
        (json!({"question": "Q", "answer": 4.5}), "query and response", "u:Q;a:4.5;"),
        (json!({"prompt": [user], "completion": [assistant]}), "prompt and completion", "u:Q;a:AA;"),
        (json!({"prompt": [user], "chosen": [assistant]}), "preference pairs", "u:Q;a:AA;"),
        (json!({"prompt": "QQQ", "chosen": [assistant]}), "preference pairs", "u:QQQ;a:AA;"),
        (
            json!({"messages": [user, assistant], "chosen": [user, assistant]}),
            "preference pairs",
            "u:Q;a:AA;",
        ),
        (json!({"messages": [user.to_string(), assistant.to_string()]}), "messages", "u:Q;a:AA;"),
        (
            json!({"messages": "[{'role': 'User', 'content': 'it\\'s'}\n {'role': 'developer', 'content': \"D\"}]"}),
            "messages",
            "u:it's;d:D;",
        ),
        (
            json!({"contents": [{"role": "model", "parts": [{"text": "A"}, {"text": "A"}]}]}),
            "messages",
            "a:AA;",
        ),
        (
            json!({"tools": [{"name": "n"}], "conversations": [{"from": "human", "value": "Q"}]}),
            "ShareGPT",
            r#"[{"type": "function", "function": {"name": "n"}}]u:Q;"#,
        ),
    ];
    for (row, layout, text) in cases {
        check(&row, &[], layout, text);
    }
}

#[test]
fn media_is_reported_and_not_counted() {
    let parts = json!([{"type": "text", "text": "Q"}, {"type": "image", "url": "no"}, {"type": "text", "text": "QQ"}]);
    for row in [
        json!({"messages": [{"from": "human", "value": parts}]}),
        json!({"query": "QQQ", "images": ["a.png"]}),
    ] {
        let report = mapped(&row, &[]).unwrap();
        assert_eq!((report.rows_with_media, report.tokens.total), (1, "u:QQQ;".len() as u64));
    }
}

#[test]
fn a_choice_between_columns_is_reported_and_a_mapping_settles_it() {
    let row = json!({"problem": "Q", "answer": "7", "solution": "long", "messages": null});
    assert_eq!(mapped(&row, &[]).unwrap().layouts[0].passed_over, ["response=solution"]);
    check(&row, &[("response", "solution")], "query and response", "u:Q;a:long;");
    check(&row, &[("ignore", "answer")], "query and response", "u:Q;a:long;");
    check(&row, &[("text", "Solution")], "plain text", "long");
    check(&json!({"body": "corpus"}), &[("response", "body")], "plain text", "corpus");
    check(
        &json!({"instruction": "Q", "input": "no", "output": "A"}),
        &[("query", "instruction")],
        "query and response",
        "u:Q;a:A;",
    );
    let renamed =
        [("messages", "dialog"), ("role_key", "who"), ("content_key", "says"), ("user_role", "patient")];
    check(&json!({"dialog": [{"who": "patient", "says": "Q"}]}), &renamed, "messages", "u:Q;");
    check_error(
        mapped(&row, &[("response", "solutoin")]),
        "no row's response comes from the column `solutoin`",
    );
    check_error(mapped(&row, &[("respons", "a")]), "did you mean `response`");
}

#[test]
fn a_value_of_the_wrong_kind_is_reported_with_its_column() {
    let cases = [
        (json!({"question": "Q", "answer": {}}), "the assistant's is an object, in the column `answer`"),
        (json!({"instruction": {"a": 1}}), "the user's is an object, in the column `instruction`"),
        (json!({"messages": [{"role": "user"}]}), "the user's is missing, in the column `messages`"),
        (json!({"query": "Q", "history": "[['a', 'b'"}), "in the column `history`"),
        (json!({"text": null}), "it has null, in the column `text`"),
        (json!([{"role": "user", "content": "Q"}]), "the row is a single turn"),
    ];
    for (row, error) in cases {
        check_error(mapped(&row, &[]), error);
    }
}

#[test]
fn a_doubtful_count_says_why() {
    let layout = |row: &Value, mapping: &[_]| mapped(row, mapping).unwrap().layouts.remove(0);
    let thinking = json!({"messages": [{"role": "assistant", "content": "A", "reasoning_content": "Why"}]});
    assert_eq!(
        layout(&thinking, &[]).doubts,
        ["the chat template leaves out some reasoning, so it isn't counted"]
    );
    let dolly = json!({"instruction": "Q", "context": "CCC", "response": "AA"});
    assert_eq!(layout(&dolly, &[]).passed_over, ["input=context"]);
    assert_eq!(layout(&dolly, &[("input", "contxt")]).doubts, ["the mapping's column `contxt` is missing"]);
    check(&dolly, &[("input", "context")], "Alpaca", "u:Q\nCCC;a:AA;");
    let unranked = json!({"prompt": "Q", "response": "AA", "chosen": ""});
    assert_eq!(layout(&unranked, &[]).passed_over, ["response=response"]);
}

fn with_config(config: &Value, row: &str) -> opsheet_base::Result<u64> {
    let tokenizer = Tokenizer::load(model(config).path(), None)?;
    Ok(tally_with(&tokenizer, &[row.as_bytes()], &Options::default())?.report(None)?.tokens.total)
}

const CHAT: &str = r#"{"query": "Q"}"#;

#[test]
fn a_template_is_found_where_transformers_looks() {
    let named = json!({"bos_token": {"content": "<s>"}, "chat_template": [{"name": "default", "template": "{{ bos_token }}"}, {"name": "tool_use", "template": "tools"}]});
    assert_eq!(
        (with_config(&named, CHAT), with_config(&named, r#"{"query": "Q", "tools": [{}]}"#)),
        (Ok(1), Ok(5))
    );
    let folder = model(&named);
    fs::write(folder.path().join("chat_template.jinja"), "{{ strftime_now('%-m %B') }}\n").unwrap();
    let tally =
        tally_with(&Tokenizer::load(folder.path(), None).unwrap(), &[CHAT.as_bytes()], &Options::default());
    assert_eq!(tally.unwrap().report(None).unwrap().tokens.total, "7 July".len() as u64);
    assert_eq!(with_config(&json!({}), "plain"), Ok(5));
    check_error(with_config(&json!({}), CHAT), "has no chat template");
}

#[test]
fn a_template_that_fails_or_never_ends_is_an_error() {
    let cases = [
        ("{{ raise_exception('no system') }}", "refuses the row: no system"),
        ("{{ 'a'.casefold() }}", "can't be rendered"),
        ("{% if %}", "tokenizer_config.json: the chat template isn't valid Jinja"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "steps for one row"),
        ("{% set s = 'x' * 99999 %}{% for a in range(9999) %}{{ s }}{% endfor %}", "MiB for one row"),
    ];
    for (template, error) in cases {
        check_error(with_config(&json!({"chat_template": template}), CHAT), error);
    }
}

#[test]
fn a_row_in_the_form_of_transformers_reaches_the_template_whole() {
    let turns = json!([{"role": "critic", "content": [{"type": "text", "text": "T"}], "name": "NN"}]);
    let row = json!({"messages": turns, "chat_template_kwargs": {"effort": "high"}}).to_string();
    let count = |template: &str| with_config(&json!({"chat_template": template}), &row);

    assert_eq!(
        count("{# 'critic' #}{{ effort }}{{ messages[0].name }}{{ messages[0].content[0].text }}"),
        Ok(7)
    );
    // A template that takes only text is given that.
    assert_eq!(count("{# 'critic' #}{{ messages[0].name + messages[0].content }}"), Ok(3));
    check_error(count("{{ messages[0].role }}"), "a turn has an unknown role: `critic`");
}

#[test]
fn text_that_is_added_to_a_safe_string_is_escaped() {
    let count = |template: &str| with_config(&json!({"chat_template": template}), CHAT);
    assert_eq!(count("{{ '<' + ('>' | safe) }}"), Ok("&lt;>".len() as u64));
    assert_eq!(count("{{ '<' }}{{ '>' | safe }}"), Ok(2));
}

#[test]
fn both_sides_of_a_pair_and_each_role_are_reported() {
    let row = json!({"system": "S", "prompt": "one two three", "chosen": "AA", "rejected": "longer"});
    let report = mapped(&row, &[]).unwrap();
    let start = "s:S;u:one two three;a:;".len() as u64;

    assert_eq!((report.tokens.total, report.rejected.unwrap().tokens.total), (start + 2, start + 6));
    assert_eq!(json!(report.tokens_by_role), json!({"assistant": 2, "system": 1, "user": 13}));
}

#[test]
fn a_prompt_counts_once_before_a_whole_chat() {
    let turn = |role, content| json!({"role": role, "content": content});
    let chosen = [turn("user", "Q"), turn("assistant", "A")];
    for prompt in [vec![turn("system", "S")], vec![turn("system", "S"), turn("user", "Q")]] {
        check(&json!({"prompt": prompt, "chosen": chosen}), &[], "preference pairs", "s:S;u:Q;a:A;");
    }
}

#[test]
fn a_long_column_that_is_not_counted_is_named() {
    let row = json!({"question": "Q", "answer": "A", "steps": "so ".repeat(20), "id": "f".repeat(40)});
    assert_eq!(json!(mapped(&row, &[]).unwrap().unused_columns), json!({"steps": 1}));
    assert!(mapped(&row, &[("ignore", "steps")]).unwrap().unused_columns.is_empty());
}

#[test]
fn a_token_that_only_the_configuration_adds_is_one_token() {
    let config = json!({"added_tokens_decoder": {"256": {"content": "<end>"}}, "additional_special_tokens": ["<more>"]});
    assert_eq!(with_config(&config, "a<end><more>"), Ok(3));
}
