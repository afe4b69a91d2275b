//! One set of rows in every format, and files that are damaged.

use std::io::Write;
use std::sync::Arc;

use opsheet_tokens::{Format, Options};
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use proptest::prelude::*;

use crate::{check_error, report, seeded, skipped, tally};

const ROWS: [&str; 2] =
    [r#"{"question": "a, \"b\"", "answer": "c\n]}"}"#, r#"{"question": "é", "answer": "d"}"#];
const CSV: &str = "question,answer\n\"a, \"\"b\"\"\",\"c\n]}\"\né,d\n";

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn parquet() -> Vec<u8> {
    let schema = parquet::schema::parser::parse_message_type(
        "message m { required binary Question (UTF8); required binary answer (UTF8); }",
    );
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema.unwrap()), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for values in [["a, \"b\"", "é"], ["c\n]}", "d"]] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&values.map(ByteArray::from), None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

fn forms() -> Vec<Vec<u8>> {
    let [first, second] = ROWS;
    let jsonl = ROWS.join("\n");
    let texts = [
        jsonl.clone(),
        format!("\n{first}\n \n\u{FEFF}{second}\n\n"),
        format!("[{first},\n{second}]"),
        format!("{first}{second}"),
        format!("// exported\n[{first}, {second}]"),
        format!("{first},\n{second},\n"),
        jsonl.replace(", \"answer", ",\n  \"answer"),
        format!("{{\"data\": [{first}, {second}], \"version\": 1}}"),
        format!("{{\"version\": \"1.1\", \"data\": [{first}, {second}]}}"),
        jsonl.replace("\"answer", "\"score\": NaN, \" Answer"),
        jsonl.replace("\"answer", "\"system\": NaN, \"answer"),
        format!("{{\"data\": [{first}, {second}], \"tags\": [\"]\", [{{}}]], \"by\": {{\"a\": [{{}}]}}}}"),
        CSV.to_owned(),
        "question, answer,\n\"a, \"\"b\"\"\", \"c\n]}\",\né, d,\n".to_owned(),
        "id, question, \"answer\"\n1, \"a, \"\"b\"\"\", \"c\n]}\"\n2,  é, d\n".to_owned(),
        CSV.replace("n,a", "n\ta").replace("\",\"", "\"\t\"").replace("é,", "é\t"),
        "Answer ; ID; QUESTION\n\"c\n]}\";1;\"a, \"\"b\"\"\"\n;;\n\nd;2;é".to_owned(),
        format!("Question,\nExported today\n\n{CSV}question,answer\n"),
    ];
    let mut forms = vec![
        parquet(),
        gzip(&parquet()),
        [gzip(format!("{first}\n").as_bytes()), gzip(second.as_bytes())].concat(),
    ];
    forms.push(CSV.replace("r\n", "r\r").replace("\"\n", "\"\r").into());
    for text in texts {
        let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        forms.push(windows.encode_utf16().flat_map(u16::to_le_bytes).collect());
        forms.push(windows.encode_utf16().flat_map(u16::to_be_bytes).collect());
        forms.extend([
            zstd::encode_all(text.as_bytes(), 1).unwrap(),
            text.replace('\n', "\r").into(),
            windows.into(),
            text.into(),
        ]);
    }
    forms
}

#[test]
fn every_form_gives_the_same_figures() {
    for form in forms() {
        let found =
            report(&form).map(|report| (report.rows, report.skipped, report.tokens.min, report.tokens.max));
        let expected = (2, 0, "u:é;a:d;".len() as u64, "u:a, \"b\";a:c\n]};".len() as u64);
        assert_eq!(found, Ok(expected), "{:?}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn plain_text_is_a_row_a_line() {
    for text in [
        "[1] One, two\n\nOne, answer, three\nand four\n",
        "{x} is a set\nthe question\nanswer\n",
        "text\na, b\nc\nd\n",
        "Question, answer and more\nWell, no\nSo, yes\n",
    ] {
        let lines = text.lines().filter(|line| !["", "text"].contains(line));
        let found = report(text).unwrap();
        assert_eq!(
            (found.rows, found.tokens.total),
            (3, lines.map(|line| line.len() as u64).sum()),
            "{text}"
        );
    }
    let as_text = Options { format: Some(Format::Text), ..Options::default() };
    assert_eq!(tally(&[CSV.as_bytes()], &as_text).unwrap().report(None).unwrap().rows, 4);
}

#[test]
fn bad_rows_are_counted_by_cause_with_their_lines() {
    let good = ROWS[1];
    let jsonl = format!("{{\"question\": \"cut\n{good}\n\n3\n{{\"x\": 1}}\n{{,\n{good}\n");
    let expected = [
        ("the row has no known column", vec![5]),
        ("the row isn't an object", vec![4]),
        ("the row isn't valid JSON", vec![1, 6]),
    ];
    assert_eq!(skipped(&report(jsonl).unwrap()), expected);
    assert_eq!(
        skipped(&report(format!("[\n{good},\n{{\n\"a\" 1}},\n7]")).unwrap()),
        [("the row isn't an object", vec![5]), ("the row isn't valid JSON", vec![3])]
    );
    for separator in [",", "\t"] {
        // The stray quote is past the head, from which a TSV's quoting is detected.
        let rows = format!("{},b\n", "a".repeat(999)).repeat(300);
        let table = format!("query,answer\n{rows}\"open,b\nc,d\nsay \"x,e\n\"f\"\"\ng\",h\n");
        let found = report(table.replace(',', separator)).unwrap();
        assert_eq!(skipped(&found), [("a stray quote joins several lines into one row", vec![302])]);
        assert_eq!(found.rows, 301);
    }
    for end in ["\n", "\r\n"] {
        let table = format!("title\n{CSV}\n\n\"x\ny\",b,c\n").replace('\n', end);
        assert_eq!(skipped(&report(table).unwrap()), [("the row has more cells than the header", vec![8])]);
    }
}

#[test]
fn text_in_another_encoding_is_an_error_at_its_row() {
    check_error(report(b"{\"text\": \"a\"}\n{\"text\": \"caf\xE9\"}"), ":2: the encoding isn't UTF-8");
    check_error(report(b"id,text\n1,a\n2,caf\xE9\n"), ":3: the encoding isn't UTF-8");

    let with_lone_surrogate = "\u{FEFF}text\na\n".encode_utf16().chain([0xD800, 0x61]);
    let bytes: Vec<u8> = with_lone_surrogate.flat_map(u16::to_le_bytes).collect();
    check_error(
        report(bytes),
        ":3: this line isn't in the encoding that the byte order mark or the option names",
    );
}

#[test]
fn a_file_that_cannot_be_read_to_its_end_is_an_error() {
    let jsonl = ROWS.join("\n").into_bytes();
    for whole in [gzip(&jsonl), zstd::encode_all(&jsonl[..], 1).unwrap(), parquet()] {
        for length in 4..whole.len() {
            check_error(report(&whole[..length]), "cut short");
        }
    }
    check_error(report(format!("[{},\n{}", ROWS[0], ROWS[1])), ":2: the JSON ends in the middle");
    check_error(report(format!("{CSV}\"open,b\nc,d\n")), ":5: a quote in this row is never closed");
    check_error(report("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer");
    check_error(report("<!DOCTYPE html>"), "HTML page");
    check_error(report(" \n"), "there are no rows");
    check_error(
        report("id,frage\n1,a\n2,b\n"),
        "it has `id`, `frage`\n  help: name the columns with `--column",
    );
}

#[test]
fn an_object_with_two_arrays_of_rows_needs_a_field() {
    let [first, second] = ROWS;
    let file = format!("{{\"data\": [{first}],\n\"n\": 1,\n\"test\": [{first},\n{second}, 7]}}");
    let under = |key: &str| {
        let options = Options { field: Some(key.into()), ..Options::default() };
        tally(&[file.as_bytes()], &options).and_then(|tally| tally.report(None))
    };

    check_error(report(&file), ":3: both `data` and `test` may hold rows");
    assert_eq!(under("data").unwrap().rows, 1);
    let found = under("test").unwrap();
    assert_eq!((found.rows, &skipped(&found)[0].1), (2, &vec![4]));
    check_error(under("tests"), "did you mean `test`");
    check_error(under("n"), "an array under `n`");
    check_error(report(file.replace("\"n\"", "\"data\"")), ":2: the object has the key `data` twice");
}

#[test]
fn a_row_over_the_limit_is_refused() {
    let long = "x".repeat(3 << 20);
    let options = Options { max_row_bytes: 1 << 20, ..Options::default() };
    for text in [
        format!("{}\n{{\"text\": \"{long}\"}}", ROWS[1]),
        format!("[\n{{\"text\": \"{long}\"}}]"),
        format!("id,text\n1,{long}\n"),
    ] {
        check_error(tally(&[text.as_bytes()], &options), ":2: this row is larger than the limit of 1 MiB");
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_damaged_file_gives_a_result_or_an_error_that_names_it(form in prop::sample::select(forms()), at: prop::sample::Index, byte: u8) {
        let mut form = form;
        let at = at.index(form.len());
        form[at] = byte;
        match report(&form) {
            Ok(report) => prop_assert!(report.rows > 0),
            Err(error) => prop_assert!(error.file().is_some() || error.cause() == "there are no rows", "{error}"),
        }
    }
}

#[test]
fn no_row_is_taken_for_a_title_or_lost_in_a_quote() {
    let cases = [
        (format!("text,label\n{}question,answer\na,b\n", "a,b\n".repeat(30)), 32),
        (format!("{}Yes, text\n{}", "Well, no\n".repeat(30), "So, yes\n".repeat(5)), 36),
        ("text\tid\n\"Hi there\t1\nb\t2\na 5\" disk\t3\n".to_owned(), 3),
        (format!("[null,\n{}]", ROWS[1]), 1),
    ];
    for (text, rows) in cases {
        assert_eq!(report(&text).unwrap().rows, rows, "{text}");
    }
    let wrapped = format!("{{\"data\": [{}]}}\n", vec![ROWS[1]; 9000].join(","));
    check_error(report(wrapped.repeat(2)), "more follows");
}

fn tar(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for (name, content) in members {
        let (mut entry, config) = archive.new_file(*name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(content.as_bytes()).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

fn arrow() -> Vec<u8> {
    let columns = [("question", ["a, \"b\"", "é"]), ("answer", ["c\n]}", "d"])];
    let columns =
        columns.map(|(name, texts)| (name, Arc::new(arrow_array::StringArray::from(texts.to_vec())) as _));
    let rows = arrow_array::RecordBatch::try_from_iter(columns).unwrap();

    let mut writer = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &rows.schema()).unwrap();
    writer.write(&rows).unwrap();
    writer.into_inner().unwrap()
}

fn containers() -> Vec<Vec<u8>> {
    let [first, second] = ROWS;
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(CSV.as_bytes()).unwrap();

    vec![
        bzip2.finish().unwrap(),
        arrow(),
        zip(&[
            ("a.jsonl", first),
            ("README.md", "no rows"),
            ("__MACOSX/._a.jsonl", "no"),
            ("more/b.json", second),
        ]),
        gzip(&tar(&[("rows.csv", CSV)])),
        zip(&[("a.jsonl", first), ("../more/b.jsonl", second)]),
        [tar(&[("a.jsonl", first)]), tar(&[("b.jsonl", second)])].concat(),
        tar(&[("0.json", first), ("0.png", "media"), ("1.json", second)]),
        r#"{"question": {"0": "a, \"b\"", "7": "é"}, "answer": {"7": "d", "0": "c\n]}"}}"#.into(),
    ]
}

#[test]
fn archives_arrow_and_json_by_columns_give_the_same_rows() {
    let expected = report(CSV).unwrap();
    for (position, content) in containers().iter().enumerate() {
        let found = report(content).unwrap();
        assert_eq!((found.rows, found.skipped, found.tokens), (2, 0, expected.tokens), "{position}");
    }
}

#[test]
fn numbered_parts_in_a_tar_are_not_samples() {
    assert_eq!(report(tar(&[("part1.txt", "a\nb\n"), ("part2.txt", "c\nd\n")])).unwrap().rows, 4);
}

#[test]
fn an_archive_that_is_cut_or_changed_never_gives_fewer_rows() {
    let whole = zip(&[("a.jsonl", &ROWS.join("\n"))]);
    let mut changed = whole.clone();
    changed[55] ^= 1;
    check_error(report(changed), "its checksum is wrong");
    check_error(report(&whole[..whole.len() - 30]), "damaged or cut short");
    check_error(report(&tar(&[("0.txt", "a"), ("1.txt", "b")])[..1024]), "damaged or cut short");
    check_error(report(zip(&[("[Content_Types].xml", "")])), "this is a workbook");
}

#[test]
fn a_table_inside_a_cell_is_not_a_header_and_a_title_is_named() {
    let cell = "text\nfirst\n\"Examples:\n| Input | Output |\n| 1 | 2 |\n| 3 | 4 |\"\nlast\n";
    assert_eq!(report(cell).unwrap().rows, 3);
    assert_eq!(report("Some notes\n| input | output |\n| --- | --- |\n| 1 | 2 |\n").unwrap().rows, 4);

    let titled = report(format!("Export of May\n\n{CSV}")).unwrap();
    assert_eq!(titled.rows, 2);
    assert!(titled.titles.first().unwrap().ends_with("2 lines above the header"));
}

#[test]
fn strings_are_rows_and_half_a_surrogate_pair_spoils_none() {
    assert_eq!(report(r#"["ab", "c\n", "d"]"#).unwrap().tokens.total, 5);
    assert_eq!(report(r#"{"text": "a\ud83e\udd80", "title": "\ud83c"}"#).unwrap().tokens.total, 5);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_changed_container_gives_rows_or_an_error(which: prop::sample::Index, place: prop::sample::Index, byte: u8) {
        let mut content = which.get(&containers()).clone();
        *place.get_mut(&mut content) = byte;
        match report(content) {
            Ok(report) => prop_assert!(report.rows > 0),
            Err(error) => prop_assert!(!error.cause().is_empty()),
        }
    }
}
