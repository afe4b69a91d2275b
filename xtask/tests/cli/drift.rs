//! `ops compare`, `ops diff` and `ops audit`.

use serde_json::{Value, json};

use crate::{Project, REGISTRY, Run, SOURCE, files};

#[test]
fn runtimes_stand_side_by_side_with_totals() {
    let project = Project::runtime();
    let other = "standard = 'onnx'\n[[operator]]\nname = 'Padding'\nstandard_name = 'Pad'\n[[operator]]\nname = 'Relu'\nstub = true\n[[operator]]\nname = '=x'";
    project.write("b.toml", other);
    let compare =
        |format| project.run(&format!("ops compare ops/ops.toml b.toml --format {format}")).exits(0);
    compare("md").prints(&[
        "| Missing | 224 | 225 |",
        "| `Pad` | limited | supported |",
        "| `Relu` | supported | **missing** |",
    ]);
    compare("csv").prints(&[
        "\nPad,ai.onnx,yes,limited,supported\n",
        "\n'=x,,no,missing,supported\n",
        "\ntotal limited,,,1,0\n",
    ]);
    assert_eq!(
        compare("json").json()["runtimes"][1],
        json!({ "name": "b.toml", "supported": 1, "limited": 0, "missing": 225, "extensions": 1 })
    );
    project.run("ops --registry b.toml").exits(0).says(&["warning: `=x` is neither in the standard"]);
    project.refuses("ops compare rtem", &["`rten`"]);
}

#[test]
fn a_difference_between_revisions_leaves_the_work_tree_alone() {
    let project = Project::empty();
    project.write("src/lib.rs", SOURCE);
    for arguments in ["init -q", "add .", "commit -qm one", "tag v1.0"] {
        project.git(arguments);
    }
    let changed = SOURCE
        .replace("only zeros", "only zeros now")
        .replace("\"Relu\" => assert!(x, \"axis out of range\")", "\"Abs\" => ()");
    project.write("ops/ops.toml", REGISTRY).write("src/lib.rs", format!("\n{changed}"));
    let before = files(&project.root);
    let found = project.run("ops diff v1.0 --format json").json();
    assert_eq!(
        [&found["added"], &found["removed"], &found["limitations_added"]],
        [&json!(["Abs"]), &json!(["Relu"]), &json!([])]
    );
    assert_eq!(
        found["limitations_reworded"],
        json!([{ "text": "only zeros now", "old_text": "only zeros", "operators": ["Pad"] }])
    );
    assert_eq!(files(&project.root), before);
    for arguments in ["add .", "commit -qm two"] {
        project.git(arguments);
    }
    project.write(
        "src/lib.rs",
        changed.replace("only zeros now", "reflection is unsupported").replace("mode != 0", "mode == 2"),
    );
    let run = project.run("ops diff HEAD --registry ops/ops.toml").exits(0);
    run.prints(&["## Limitations added (1)\n\n- `Pad`: reflection", "## Limitations removed (1)"]);
    project.run("ops diff HEAD v1.0").exits(0).prints(&["## Operators added (1)\n\n- `Relu`"]);
    project.run("ops diff HEAD HEAD").exits(0).prints(&["No operator or limitation differs."]);
    project.refuses("ops diff nowhere", &["nor a commit of this repository"]);
}

#[test]
fn a_revision_is_never_read_from_the_present_source() {
    let project = Project::empty();
    let outside = Project::empty();
    let registry =
        |root: &std::path::Path| format!("[source]\npath = '{}'\n[[rule]]\ndict = 'OPS'", root.display());
    project.write("a.py", "OPS = {'A': len}");
    for arguments in ["init -q", "add .", "commit -qm one"] {
        project.git(arguments);
    }
    project.write("a.py", "OPS = {'A': len, 'B': len}").write("ops/ops.toml", registry(&project.root));
    assert_eq!(project.run("ops diff HEAD --format json").json()["added"], json!(["B"]));
    outside.write("a.py", "OPS = {'A': len}");
    project.write("ops/ops.toml", registry(&outside.root));
    project.refuses("ops diff HEAD", &["outside the repository"]);
}

#[cfg(unix)]
#[test]
fn a_registry_is_not_copied_through_a_link_of_the_revision() {
    let project = Project::empty();
    let outside = Project::empty();
    project.write("src/lib.rs", SOURCE);
    std::os::unix::fs::symlink(&outside.root, project.root.join("ops")).unwrap();
    for arguments in ["init -q", "add .", "commit -qm one", "rm -q ops"] {
        project.git(arguments);
    }
    project.write("ops/ops.toml", REGISTRY);
    project.run("ops diff HEAD").exits(0).says(&["all operators count as new"]);
    assert!(!outside.root.join("ops.toml").exists());
}

#[test]
fn an_audit_reads_tables_lists_and_paragraphs() {
    let project = Project::runtime();
    let names = |list: &Value| {
        list.as_array().unwrap().iter().map(|one| one["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    for (page, absent, undocumented) in [
        (
            "| Op | Since | Implemented |\n|-|-|-|\n| <a href=x>Pad</a> | 1 | ✅ (zeros) |\n| Relu | 1 |\n| Min | 1 | yes |\n| Max | 1 | ❌ |\n\n- Relu\n- Max",
            "Min",
            "Relu",
        ),
        (
            "- See\n\n  <details>\n\n  | Op | Ok |\n  |-|-|\n  | Pad | O |\n  | Min | O |\n  | Relu | X |",
            "Min",
            "Relu",
        ),
        ("<details>\n| Op | Ok |\n|-|-|\n| Pad | x |\n| Min | x |\n| Relu | |\n</details>", "Min", "Relu"),
        (
            "<table><tr><th>Op<th>Status\n<tr><td>Pad<td>&#10004;\n\n<tr><td>Min<td>yes<tr><td>Relu<td>no</table>",
            "Min",
            "Relu",
        ),
        ("    # TODO\n\n- Pad (3×3)\n- Min", "Min", "Relu"),
        ("<table><tr><th>Kind<th>Op<tr><td rowspan=2>Any<td>Pad<tr><td>Min</table>", "Min", "Relu"),
        ("[X] Pad\n[ ] Relu\n[x] Min", "Min", "Relu"),
        (
            "- S: not supported\n- P partly supported\n\n| Op | Status |\n|-|-|\n| Pad | P |\n| Min | ✅ |\n| Relu | S |",
            "Min",
            "Relu",
        ),
        ("| Notes | Operator |\n|-|-|\n| | `pad`, `relu` |\n| slow | Typo |", "Typo", ""),
        (
            "- [x] Pad\n- [ ] Relu\n- [x] [Min](u): two inputs\n\nText.\n\n- Install it\n- Run it",
            "Min",
            "Relu",
        ),
        (
            "We have:\n\nAbs, Add, Pad,\nMin and Max.\n\n## Unsupported\n\n- Relu\n- Sub",
            "Abs Add Max Min",
            "Relu",
        ),
        (
            "# Supported and unsupported\n\n## Shapes\n\n- Pad\n- Min\n\n## Not yet supported\n\n### Math\n\n- Relu\n- Sub",
            "Min",
            "Relu",
        ),
    ] {
        let found: Value = serde_json::from_str(
            &project.write("p.md", page).run("ops audit p.md --format json").exits(1).stdout,
        )
        .unwrap();
        assert_eq!(
            [names(&found["absent"]), names(&found["undocumented"])],
            [absent, undocumented],
            "{page}"
        );
    }
    project.write("p.md", "| Op | CPU | GPU |\n|-|-|-|\n| Pad | ✓ | ✓ |\n| Relu | ✓ | |");
    project.run("ops audit p.md").exits(0).prints(&["documents 2 operators, just those"]);
    project.run("ops audit p.md --column gpu").exits(1).prints(&["Relu", "p.md:4"]);
    project.refuses("ops audit p.md --column TPU", &["no table has the column `TPU`"]);
    project.write("p.md", "| Op | Status |\n|-|-|\n| Pad | ✓ |\n| Relu | 🐢 |");
    project.refuses("ops audit p.md", &["p.md:4", "`🐢`", "--yes MARK"]);
    project.run("ops audit p.md --yes 🐢").exits(0);
    project.run("ops audit p.md --no 🐢").exits(1).prints(&["Relu"]);
    project.write("p.md", "Nothing.").refuses("ops audit p.md", &["p.md: no table or list"]);
}

#[test]
#[ignore = "downloads crates"]
fn wonnxs_readme_has_rotted_and_rten_has_grown() {
    let folder = opsheet_source::cargo::Published::parse("wonnx@0.5.1").unwrap().fetch().unwrap();
    let run =
        Run::of(Project::empty().command("ops audit --recipe wonnx").arg(folder.join("README.md"))).exits(1);
    let listed: Vec<_> =
        run.stdout.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert_eq!(listed, ["ConstantOfShape", "Min", "Not", "Round", "Split"]);
    Project::empty()
        .run("ops diff 0.24.0 rten@0.28.0 --recipe rten")
        .exits(0)
        .prints(&["## Operators added (31)"]);
}

#[cfg(feature = "full")]
#[test]
#[ignore = "downloads wheels"]
fn the_recipes_read_published_converters() {
    for (recipe, operators, name, limitation) in
        [("onnx2torch", 108, "Reshape", "allowzero=1"), ("coremltools", 447, "max_pool1d", "dilation > 1")]
    {
        let matrix = Project::empty().run(&format!("ops --recipe {recipe} --format json")).json();
        let rows = matrix["operators"].as_array().unwrap();
        assert_eq!(rows.len(), operators);
        assert!(
            rows.iter().any(|row| row["name"] == name && row["limitations"].to_string().contains(limitation))
        );
    }
}

#[test]
fn an_audit_passes_a_generated_page_and_may_keep_to_a_section() {
    let project = Project::runtime();
    project.write(
        "ops/ops.toml",
        format!("standard = 'onnx'\n{REGISTRY}[[operator]]\nname = 'Abs'\nstub = true"),
    );
    project.run("docs").exits(0);
    project.run("ops audit docs/op_matrix.md").exits(0).prints(&["documents 2 operators"]);
    project.write("p.md", "## ONNX\n\n- Pad\n- ~~Min~~\n\n### More\n\n- Relu\n- 🚧 Max\n\nNot supported yet:\n\n- Sub\n- Sum\n\n## Other\n\n- Add\n- Mul");
    project.run("ops audit p.md --section onnx").exits(0);
    project.run("ops audit p.md").exits(1).prints(&["absent (2)"]);
}

#[test]
fn a_comparison_has_what_is_missing_from_a_standard_of_ones_own() {
    let project = Project::runtime();
    project
        .write("ops/ops.toml", format!("standard = 'all.txt'\n{REGISTRY}"))
        .write("ops/all.txt", "Pad\rRelu\rMul");
    project.run("ops compare ops/ops.toml").exits(0).prints(&["| Missing | 1 |", "| `Mul` | **missing** |"]);
}

#[test]
fn limitations_are_compared_by_their_conditions() {
    let source = |checks: &str| {
        format!(
            "pub fn run(op: &str, node: &Node) {{ let axis = node.get_attr(\"axis\"); match op {{ \"Pad\" => {{ {checks} }} _ => {{}} }} }}"
        )
    };
    let check =
        |test: &str, words: &str| format!("if {test} {{ unimplemented!(\"{words} is not supported\") }}");
    let project = Project::empty();
    project.write("ops/ops.toml", "[source]\npath = '..'\n[[rule]]\nmatch = 'op'");
    project.write("src/lib.rs", source(&check("axis > 2", "this axis"))).release("v1");

    for (checks, list, status) in [
        (check("axis > 1", "this axis"), "narrowed", 1),
        (check("axis > 3", "this axis"), "widened", 0),
        (check("axis >= 3", "a later dimension"), "reworded", 0),
        (check("node.is_odd()", "this axis"), "undecided", 1),
        (String::new(), "removed", 0),
        (check("axis > 2", "this axis") + &check("axis < 0", "counting from the end"), "added", 1),
    ] {
        let found = project
            .write("src/lib.rs", source(&checks))
            .run("ops diff v1 --json --deny")
            .json_with_status(status);
        let filled = found
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, items)| items.as_array().is_some_and(|items| !items.is_empty()));
        assert_eq!(
            filled.map(|(name, _)| name.as_str()).collect::<Vec<_>>(),
            [format!("limitations_{list}")]
        );
        project.run("ops diff v1 --deny removed").exits(0);
    }
}

#[test]
fn the_gate_denies_a_first_list_of_types_and_a_type_that_is_no_longer_loaded() {
    let registry = "source.path = '..'\nstandard = 'onnx'\ntypes.reader = 'load'\n[[rule]]\nmatch = 'op'";
    let source = |loaded: &str, check: &str| {
        format!(
            "pub fn load(ty: DataType) {{ match ty {{ {loaded} => {{}} _ => unimplemented!() }} }}
             pub fn run(op: &str, node: &Node) {{ match op {{ \"Relu\" => {{ {check} }} _ => {{}} }} }}"
        )
    };
    let both = "DataType::Float | DataType::Double";
    let project = Project::empty();
    project.write("ops/ops.toml", registry).write("src/lib.rs", source(both, "")).release("v1");

    let only_float = "match node.inputs[0].dtype { DataType::Float => {} _ => unimplemented!() }";
    project.write("src/lib.rs", source(both, only_float));
    project.run("ops diff v1 --deny").exits(1).prints(&["`Relu`: types float32, was not stated"]);

    project.write("src/lib.rs", source("DataType::Float", ""));
    project.run("ops diff v1 --deny").exits(1).prints(&["`*`: loses float64"]);
}

#[test]
fn a_first_or_last_feature_or_opset_range_is_said_in_words() {
    let registry = |keys: &str| format!("[[operator]]\nname = 'Relu'\n{keys}");
    let project = Project::empty();
    project.write("ops/ops.toml", registry("opsets = '11+'")).release("v1");
    project.write("ops/ops.toml", registry("features = 'contrib'"));
    project.run("ops diff v1").prints(&["no longer limited to opsets 11+", "now needs the feature contrib"]);

    project.release("v2").write("ops/ops.toml", registry("opsets = '13+'"));
    project.run("ops diff v2").prints(&["now limited to opsets 13+", "no longer needs the feature contrib"]);
}

#[test]
fn the_gate_does_not_pass_without_a_baseline() {
    let project = Project::empty();
    project.release("v0").write("ops/ops.toml", REGISTRY).write("src/lib.rs", SOURCE);
    project.run("ops diff v0 --deny").exits(2).says(&["can't tell what was lost"]);
}
