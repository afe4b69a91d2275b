//! Which differences are reported, and how they read.

use opsheet_bench::compare::{Comparison, Threshold, compare};

use crate::side;

const STEADY: [f64; 5] = [1.0012, 0.9941, 1.0073, 0.9985, 1.0034];

/// A metric, its unit, its old and its new values, and the verdict.
type Case<'c> = (&'c str, &'c str, &'c [f64], &'c [f64], &'c str);

fn times(factor: f64) -> [f64; 5] {
    STEADY.map(|value| value * factor)
}

fn verdict(found: &Comparison) -> &'static str {
    match [&found.regressions, &found.improvements, &found.unjudged].map(Vec::len) {
        [0, 0, 0] => "same",
        [1, 0, 0] => "worse",
        [0, 1, 0] => "better",
        [0, 0, 1] => "too few",
        _ => panic!("{found:?}"),
    }
}

#[test]
fn each_kind_of_metric_is_judged_by_its_noise() {
    let cases: &[Case<'_>] = &[
        ("a//task-clock", "s", &STEADY, &times(1.1), "worse"),
        ("a//task-clock", "s", &STEADY, &times(0.9), "better"),
        ("a//task-clock", "s", &STEADY, &times(1.003), "same"),
        ("a//task-clock", "s", &STEADY[..2], &times(9.0), "too few"),
        ("a//task-clock", "s", &[1.0; 3], &[2.0; 3], "worse"),
        ("a//task-clock", "s", &[0.0; 3], &[0.0; 3], "same"),
        ("a//task-clock", "s", &[0.0; 3], &[2.0; 3], "worse"),
        // One step of gcc's clock.
        ("a/phase/p//wall-clock", "s", &[0.01; 10], &[0.02; 10], "same"),
        ("a/phase/p//wall-clock", "s", &[0.01; 10], &[0.05; 10], "worse"),
        ("a//time", "s", &times(2e-9), &times(8e-9), "worse"),
        ("a//bytes .o", "B", &[1e9], &[1e9 + 1.0], "worse"),
        ("a//bytes .o", "B", &[5.0], &[0.0], "better"),
        ("a//bytes .o", "B", &[100.0, 110.0, 90.0], &[101.0, 95.0, 115.0], "same"),
        ("a/crate/b/test/settings//bytes executable", "B", &[1.0], &[2.0], "worse"),
        ("a//size", "", &[0.0], &[1.0], "worse"),
        ("a//maxrss", "B", &[1e6], &[2e6], "too few"),
        ("a//maxrss", "B", &[1e6; 5], &[1.004e6; 5], "same"),
        ("a//instructions", "", &[1e9], &[2e9], "too few"),
        ("a//instructions", "", &[1e9; 3], &[1e9 + 9.0; 3], "worse"),
        ("a//balance", "x", &times(-1.0), &times(-2.0), "better"),
    ];
    for (metric, unit, old, new, expected) in cases {
        let found = compare(&side(&[(metric, unit, old)]), &side(&[(metric, unit, new)]), &[]);
        assert_eq!(verdict(&found), *expected, "{metric}: {old:?} to {new:?}");
    }
}

#[test]
fn a_change_that_is_sure_alone_may_be_chance_among_many() {
    let (names, slower): (Vec<_>, _) = ((0..500).map(|at| format!("m{at}")).collect(), times(1.015));
    let among = |count: usize| {
        let metrics = |first| {
            let values = std::iter::once(first).chain(std::iter::repeat(&STEADY[..]));
            side(
                &names[..count]
                    .iter()
                    .zip(values)
                    .map(|(name, values)| (&**name, "s", values))
                    .collect::<Vec<_>>(),
            )
        };
        verdict(&compare(&metrics(&STEADY[..]), &metrics(&slower[..]), &[]))
    };
    assert_eq!([among(1), among(500)], ["worse", "same"]);
}

#[test]
fn later_thresholds_win_key_by_key() {
    let [old, new] = [1.0, 1.1].map(|factor| side(&[("a/b//task-clock", "s", &times(factor))]));
    let check = |toml: &[&str]| {
        let thresholds: Vec<Threshold> = toml.iter().map(|text| toml::from_str(text).unwrap()).collect();
        verdict(&compare(&old, &new, &thresholds))
    };
    assert_eq!(check(&["metric = '*//task-*'\npercent = 12"]), "same");
    assert_eq!(check(&["metric = 'task-clock'\npercent = 12"]), "worse");
    assert_eq!(check(&["metric = '*'\npercent = 12", "metric = 'a/*'\npercent = 9"]), "worse");
    assert_eq!(check(&["metric = '*'\nhigher_is_better = true", "metric = 'a/*'\npercent = 9"]), "better");
    assert_eq!(check(&["metric = '*'\nabsolute = 0.2"]), "same");
    assert_eq!(check(&["metric = '*'\nignore = true"]), "same");
}

#[test]
fn what_can_not_be_compared_is_said() {
    let old = side(&[("gone", "s", &[1.0]), ("both", "s", &[1.0]), ("unit", "s", &[1.0])]);
    let new = side(&[
        ("new", "s", &[1.0]),
        ("both", "s", &[3.0]),
        ("unit", "ms", &[1e3]),
        ("b/settings//ir", "", &[1.0]),
    ]);
    let found = compare(&old, &new, &[]);
    assert_eq!([&found.appeared, &found.vanished], [&["new"], &["gone"]]);
    let expected =
        ["too few runs to judge 1 metric:", "the unit differs", "only one side was measured with `ir`"];
    assert!(
        found.warnings.len() == 3
            && found.warnings.iter().zip(expected).all(|(all, start)| all.starts_with(start))
    );
    assert!(found.text(false).contains("Too few runs to judge.\n"));
}

#[test]
fn names_stay_text_and_long_lists_say_what_they_leave_out() {
    let names: Vec<_> = (0..45).map(|at| format!("a|`<b>\u{1b}[2J{at:02}//bytes")).collect();
    let sized = |size: &[f64]| side(&names.iter().map(|name| (&**name, "B", size)).collect::<Vec<_>>());
    let found = compare(&sized(&[1e6]), &sized(&[1e6 + 20.0]), &[]);
    let (text, markdown) = (found.text(false), found.markdown(false));
    assert!(
        text.contains("+0.002%  1000000 B  1000020 B       exact  a|`<b>\\u{1b}[2J00//bytes\n"),
        "{text}"
    );
    assert!(markdown.contains(r"| exact | <code>a\|\`&lt;b>\\u{1b}\[2J00//bytes</code> |"), "{markdown}");
    assert!(
        text.contains("and 5 more") && markdown.contains("And 5 more") && found.text(true).contains("J44")
    );
}

#[test]
fn a_phase_that_a_measured_module_lacks_took_no_time() {
    let module = ("b/module/m//wall-clock", "s", &STEADY[..]);
    let old = side(&[module, ("b/module/m/phase/flickers//wall-clock", "s", &[0.01])]);
    let new = side(&[module, ("b/module/m/phase/grew//wall-clock", "s", &times(0.5))]);
    let found = compare(&old, &new, &[]);
    assert_eq!(
        (verdict(&found), &*found.regressions[0].metric),
        ("worse", "b/module/m/phase/grew//wall-clock")
    );
    assert_eq!(found.appeared.len() + found.vanished.len() + found.warnings.len(), 0);
    // Here nobody asked for phases.
    assert_eq!(compare(&side(&[module]), &new, &[]).appeared.len(), 1);
}

#[test]
fn commands_come_before_modules_and_phases_and_times_go_by_seconds() {
    let order = [
        "b//wall-clock",
        "b//bytes",
        "b/module/big//wall-clock",
        "b/module/tiny//wall-clock",
        "b/module/big/phase/p//wall-clock",
    ];
    let with = |values: [f64; 5]| {
        let values = values.map(times);
        side(
            &order
                .iter()
                .zip(&values)
                .map(|(name, values)| (*name, if name.ends_with("bytes") { "B" } else { "s" }, &values[..]))
                .collect::<Vec<_>>(),
        )
    };
    let found = compare(&with([10.0, 1.0, 5.0, 0.001, 1.0]), &with([12.0, 9.0, 7.0, 0.01, 3.0]), &[]);
    assert_eq!(found.regressions.iter().map(|change| &*change.metric).collect::<Vec<_>>(), order);
}
