//! Which differences are reported, and how they read.

use opsheet_bench::compare::{Comparison, Threshold, compare};

use crate::{Metric, side};

const STEADY: [f64; 5] = [1.0012, 0.9941, 1.0073, 0.9985, 1.0034];

/// A metric, its unit, its old and its new values, and the verdict.
type Case<'c> = (&'c str, &'c str, &'c [f64], &'c [f64], &'c str);

fn times(factor: f64) -> [f64; 5] {
    STEADY.map(|value| value * factor)
}

fn verdict(comparison: &Comparison) -> &'static str {
    match [&comparison.regressions, &comparison.improvements, &comparison.unjudged].map(Vec::len) {
        [0, 0, 0] => "same",
        [1, 0, 0] => "worse",
        [0, 1, 0] => "better",
        [0, 0, 1] => "too few",
        _ => panic!("{comparison:?}"),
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
        // Without times beside it, it is valgrind's count.
        ("a//instructions", "", &[1e9], &[1.02e9], "worse"),
        ("a//instructions", "", &[1e9], &[1.002e9], "same"),
        ("a//cycles", "", &[1e9], &[2e9], "too few"),
        ("a//instructions", "", &[1e9; 3], &[1e9 + 9.0; 3], "worse"),
        ("a//balance", "x", &times(-1.0), &times(-2.0), "better"),
    ];
    for (metric, unit, old, new, expected) in cases {
        let comparison = compare(&side(&[(metric, unit, old)]), &side(&[(metric, unit, new)]), &[]);
        assert_eq!(verdict(&comparison), *expected, "{metric}: {old:?} to {new:?}");
    }
}

#[test]
fn a_change_that_is_sure_alone_may_be_chance_among_many() {
    let names: Vec<_> = (0..500).map(|index| format!("m{index}")).collect();
    let slower = times(1.015);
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
    let comparison = compare(&old, &new, &[]);
    assert_eq!([&comparison.appeared, &comparison.vanished], [&["new"], &["gone"]]);
    let expected =
        ["too few runs to judge 1 metric:", "the unit differs", "only one side was measured with `ir`"];
    assert!(
        comparison.warnings.len() == 3
            && comparison.warnings.iter().zip(expected).all(|(all, start)| all.starts_with(start))
    );
    assert!(comparison.text(false).contains("Too few runs to judge.\n"));
}

#[test]
fn names_stay_text_and_long_lists_say_what_they_leave_out() {
    let names: Vec<_> = (0..45).map(|index| format!("a|`<b>\u{1b}[2J{index:02}//bytes")).collect();
    let sized = |size: &[f64]| side(&names.iter().map(|name| (&**name, "B", size)).collect::<Vec<_>>());
    let comparison = compare(&sized(&[1e6]), &sized(&[1e6 + 20.0]), &[]);
    let text = comparison.text(false);
    let markdown = comparison.markdown(false);
    assert!(
        text.contains("+0.002%  1000000 B  1000020 B       exact  a|`<b>\\u{1b}[2J00//bytes\n"),
        "{text}"
    );
    assert!(markdown.contains(r"| exact | <code>a\|\`&lt;b>\\u{1b}\[2J00//bytes</code> |"), "{markdown}");
    assert!(
        text.contains("and 5 more")
            && markdown.contains("And 5 more")
            && comparison.text(true).contains("J44")
    );
}

#[test]
fn a_phase_that_a_measured_module_lacks_took_no_time() {
    let module = ("b/module/m//wall-clock", "s", &STEADY[..]);
    let old = side(&[module, ("b/module/m/phase/flickers//wall-clock", "s", &[0.01])]);
    let new = side(&[module, ("b/module/m/phase/grew//wall-clock", "s", &times(0.5))]);
    let comparison = compare(&old, &new, &[]);
    assert_eq!(
        (verdict(&comparison), &*comparison.regressions[0].metric),
        ("worse", "b/module/m/phase/grew//wall-clock")
    );
    assert_eq!(comparison.appeared.len() + comparison.vanished.len() + comparison.warnings.len(), 0);
    // Here nobody asked for phases.
    assert_eq!(compare(&side(&[module]), &new, &[]).appeared.len(), 1);
}

#[test]
fn a_change_weighs_by_its_own_size_and_by_its_share_of_the_whole() {
    let metrics = [
        ("b/module/doubled//bytes .o", "B", 1e4, 2e4),
        ("b/module/doubled//task-clock", "s", 0.1, 0.11),
        ("b//task-clock", "s", 10.0, 10.5),
        ("b//bytes .a", "B", 1e6, 1e6 + 1.0),
        ("b/module/tiny//task-clock", "s", 0.001, 0.003),
        ("b/module/empty//bytes .o", "B", 0.0, 1.0),
    ];
    let [old, new] = [0, 1].map(|which| {
        let values = metrics.map(
            |(_, unit, old, new)| if unit == "s" { times([old, new][which]) } else { [[old, new][which]; 5] },
        );
        side(
            &metrics
                .iter()
                .zip(&values)
                .map(|(&(name, unit, ..), values)| (name, unit, &values[..]))
                .collect::<Vec<_>>(),
        )
    });

    let comparison = compare(&old, &new, &[]);
    assert!(
        comparison.regressions.iter().map(|change| &*change.metric).eq(metrics.map(|(name, ..)| name)),
        "{comparison:#?}"
    );
    assert!(
        comparison
            .text(false)
            .contains("Cause   b/module/doubled//bytes .o: 9.77 KiB → 19.5 KiB (+100.0%)\n")
    );
}

/// The text for two builds of one crate, given the lines of each one's functions.
fn explained(functions: [&[(&str, f64)]; 2]) -> String {
    let [old, new] = functions.map(|functions| {
        let total = functions.iter().filter(|(name, _)| name.contains("//bytes")).map(|(_, size)| size).sum();
        let mut lines = vec![("b/crate/k/lib//bytes .ll".to_owned(), [total])];
        lines.extend(
            functions.iter().map(|(name, value)| (format!("b/crate/k/lib/@function/{name}"), [*value])),
        );
        let unit = |name: &str| if name.ends_with("copies") { "" } else { "B" };
        side(&lines.iter().map(|(name, value)| (&**name, unit(name), &value[..])).collect::<Vec<_>>())
    });
    compare(&old, &new, &[]).text(false)
}

#[test]
fn the_lead_has_the_total_and_the_projects_own_function_first() {
    let old = [("k::width//bytes .ll", 1024.0)];
    let new = [
        old[0],
        ("k::padded//bytes .ll", 164_864.0),
        ("k::padded//copies", 200.0),
        ("core::fmt::write//bytes .ll", 204_800.0),
    ];
    let expected = "1 regression and 0 improvements among 1 metric.
From side (1 run) to side (1 run).
  Total   b/*//bytes .ll: 1.00 KiB → 362 KiB (+36100.0%)
  Cause   `k::padded`: 0 → 200 copies, +161 KiB of LLVM IR in b/crate/k/lib
  Cause   `core::fmt::write`: new, +200 KiB of LLVM IR in b/crate/k/lib

Regressions (1)";
    assert!(explained([&old, &new]).starts_with(expected), "{}", explained([&old, &new]));
}

#[test]
fn a_function_that_may_have_been_left_out_is_not_called_new() {
    let others = [("(others)//bytes .ll", 9000.0), ("(others)//largest", 1024.0)];
    let new = [others[0], others[1], ("k::grown//bytes .ll", 5120.0), ("k::same//bytes .ll", 1000.0)];
    let text = explained([&others, &new]);
    assert!(text.contains("`k::grown`: at least +4.00 KiB") && !text.contains("k::same"), "{text}");
}

#[test]
fn rows_of_one_module_are_grouped_and_a_new_module_has_its_size() {
    let names: Vec<_> = (0..9).map(|index| format!("b/module/a.c/@section/.s{index}//bytes")).collect();
    let with = |size: &[f64], more: &[Metric<'_>]| {
        side(&names.iter().map(|name| (&**name, "B", size)).chain(more.iter().copied()).collect::<Vec<_>>())
    };
    let added =
        [("b/module/n.c//bytes .o", "B", &[2048.0][..]), ("b/module/n.c/phase/p//wall-clock", "s", &[1.0])];
    let comparison = compare(&with(&[10.0], &[]), &with(&[20.0], &added), &[]);

    let text = comparison.text(false);
    assert!(
        text.contains("  and 5 more of b/module/a.c\n\nNew modules (1)\n  b/module/n.c: 2.00 KiB .o\n"),
        "{text}"
    );
    assert!(!text.contains("Appeared") && comparison.text(true).contains(".s8"));
    let markdown = comparison.markdown(false);
    assert!(
        markdown.starts_with("<!-- opsheet-bench -->\n")
            && markdown.contains("<details><summary>Regressions (9)</summary>\n\n|")
    );
}

#[test]
fn a_budget_holds_without_a_change_and_for_ignored_metrics() {
    let same = side(&[("a//bytes", "B", &[5000.0]), ("b//bytes", "B", &[3000.0])]);
    let budget = toml::from_str("metric = '*'\nmax = 4000\nignore = true").unwrap();
    let comparison = compare(&same, &same, &[budget]);
    assert!(comparison.is_finding() && comparison.over_budget.len() == 1);
    assert!(comparison.text(false).contains("a//bytes is 4.88 KiB, above its `max` of 3.91 KiB"));
}
