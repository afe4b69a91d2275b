//! C and C++: rules, the ways in which code refuses a node, and how calls are resolved.

use crate::{check, check_error, matrix};

const SOURCE: &str = "[source]\nfiles = 'src/*'\n";

/// What the fixtures share, in a header.
const HEADER: &str = r"
    #pragma once
    struct Node { int op; };
    struct Status { Status(); Status(int code, const char* text); bool ok() const; static Status OK(); };
    #define ENFORCE(test, ...) do { if (!(test)) throw Error(#test, __VA_ARGS__); } while (0)
    #define RETURN_IF_ERROR(call) do { auto status = (call); if (!status.ok()) return status; } while (0)
    #define REGISTER(name, code) static int name##_registered = add(#name, code);";

fn files(code: &str) -> String {
    format!("//- src/common.h\n{HEADER}\n//- src/ops.cc\n#include \"common.h\"\n{code}")
}

#[track_caller]
fn check_rule(rule: &str, code: &str, expected: &[&str]) {
    check(&format!("{SOURCE}[[rule]]\n{rule}"), &files(code), expected);
}

/// The sentences of each operator, with `~` after one whose condition isn't exact.
#[track_caller]
fn check_sentences(keys: &str, code: &str, expected: &[&str]) {
    let matrix = matrix(&format!("standard = 'onnx'\nextensions = '*'\n{SOURCE}{keys}"), &files(code));
    let mut lines = Vec::new();
    for row in &matrix.operators {
        for message in &row.limitations {
            let is_exact = !serde_json::to_string(&message.condition).unwrap().contains("opaque");
            lines.push(format!("{}: {message}{}", row.name, if is_exact { "" } else { " ~" }));
        }
    }
    assert_eq!(lines, expected);
}

const BY_MACRO: &str = "[[rule]]\nmacro = 'REGISTER'\n";
const BY_SWITCH: &str = "[[rule]]\nmatch = 'node->op'\nfunction = 'supports'\n";

#[test]
fn a_macro_may_be_the_head_of_a_function() {
    let code = r#"
        #define IMPORTER(name) void import##name(const Node& node)
        #define PLAIN(name) IMPORTER(name) {}
        IMPORTER(Pad) { ENFORCE(x, "only zeros are supported"); }
        PLAIN(Relu)"#;
    check_rule("macro = 'IMPORTER'", code, &["Pad: only zeros are supported", "Relu"]);
}

#[test]
fn calls_and_lists_name_operators_and_their_code() {
    let code = r#"
        enum Kind { KIND_ADD, KIND_PAD };
        struct Functions { void (*prepare)(); void (*run)(); };
        void add() {}
        void pad() { ENFORCE(x, "only zeros are supported"); }
        Functions* of_pad() { static Functions all = {add, pad}; return &all; }
        struct PadOp { virtual void run() { pad(); } };"#;
    let shapes = [
        ("call = 'put'", r#"void all() { put("ADD", add); put("PAD", &pad); }"#),
        ("call = 'put'", "void all() { table.put(KIND_ADD, add); table.put(KIND_PAD, of_pad()); }"),
        ("call = 'put'", r#"void all() { put("ADD", add); put<PadOp>("PAD"); }"#),
        ("call = 'put'", r#"void all() { put("ADD", add); put("PAD", [] { return new PadOp(); }); }"#),
        ("call = 'Registrar'", r#"Registrar a("ADD", add); Registrar<PadOp> b("PAD");"#),
        ("call = 'Registrar'", "Registrar<AddOp> a(KIND_ADD); Registrar<PadOp> b(KIND_PAD);"),
        ("list = 'table'", r#"const Entry table[] = {{"ADD", add}, {"PAD", pad}};"#),
    ];
    for (rule, registrations) in shapes {
        let matrix =
            matrix(&format!("{SOURCE}[[rule]]\n{rule}"), &files(&format!("{code}\n{registrations}")));
        let rows: Vec<_> = matrix.operators.iter().map(|row| (&*row.name, row.limitations.len())).collect();
        assert_eq!(rows, [("ADD", 0), ("PAD", 1)], "{registrations}");
    }
}

#[test]
fn a_name_that_cannot_be_read_is_an_error() {
    let code = "void all(const char* name) { put(\"Add\", f);\nput(name, f); }";
    check_error(&format!("{SOURCE}[[rule]]\ncall = 'put'"), &files(code), &["src/ops.cc:3", "can't be read"]);
}

#[test]
fn a_kernel_counts_if_it_is_defined_and_listed() {
    let rule = "macro = 'KERNEL'\ntable = 'table'\ntypes = 'Constrain'\n\
                arguments = { version = 'first', until = 'last', code = 'code' }";
    let code = r#"
        #define KERNEL(name, first, last, types, code) Info Build_##name##first() { return types; }
        template <typename T> struct Op {};
        using Floats = List<float, double>;
        KERNEL(Relu, 6, 12, Def().Constrain("T", TypeOf<float>()), Op<float>)
        KERNEL(Relu, 13, 13, Def().Constrain("T", AllOf<Floats>()), Op<double>)
        KERNEL(Abs, 13, 13, Def().Constrain("T", TypeOf<float>()), Op<float>)
        KERNEL(Neg, 13, 13, Def().Constrain("T", TypeOf<int8_t>()), Op<int8_t>)
        #define LISTED(name, first) Build_##name##first
        Builder table[] = { LISTED(Relu, 6), LISTED(Relu, 13), LISTED(Tanh, 13),
        #ifndef NO_NEG
            LISTED(Neg, 13),
        #endif
        };"#;
    let matrix = matrix(&format!("standard = 'onnx'\n{SOURCE}[[rule]]\n{rule}"), &files(code));
    let rows = matrix.operators.iter().map(|row| {
        format!("{} {} {:?} {:?}", row.name, row.opsets.unwrap(), row.types.as_ref().unwrap(), row.features)
    });
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [r#"Neg 13+ ["int8"] ["!NO_NEG"]"#, r#"Relu 6-13 ["float32", "float64"] []"#]
    );
}

#[test]
fn only_the_build_that_the_registry_defines_is_read() {
    let code = r#"
        void run() {
        #if defined(SMALL) && not defined(FULL)
            throw Error("not supported in a small build");
        #endif
        }
        REGISTER(Add, run)
        #if VERSION >= 2
        REGISTER(Sub, run)
        #endif"#;
    check(&format!("{SOURCE}{BY_MACRO}"), &files(code), &["Add"]);
    check(
        &format!("{SOURCE}defines = 'VERSION=2'\n{BY_MACRO}"),
        &files(code),
        &["Add", "Sub [VERSION >= 2]"],
    );
    let expected = ["Add [stub]: not supported in a small build"];
    check(&format!("{SOURCE}defines = 'SMALL'\n{BY_MACRO}"), &files(code), &expected);
}

#[test]
fn a_status_counts_where_it_is_passed_on() {
    let code = r#"
        Status fast() { if (x) return Status(1, "the fast path is not supported"); return Status::OK(); }
        Status exact() { if (x) return Status(1, "rounding is not supported"); return Status::OK(); }
        Status run() { if (fast().ok()) return Status::OK(); RETURN_IF_ERROR(exact()); return Status::OK(); }
        void check(List& errors) { if (!(x && "ties are not supported")) errors.push_back(Status(1, text)); }
        Status logs() { if (x) { Log("%s:%d type %d is not supported", __FILE__, __LINE__, t); return kError; } return kOk; }
        REGISTER(A, run) REGISTER(B, check) REGISTER(C, logs)"#;
    let expected =
        ["A: rounding is not supported", "B: ties are not supported", "C: type {t} is not supported"];
    check_rule("macro = 'REGISTER'", code, &expected);
}

#[test]
fn a_log_counts_only_before_a_refusal() {
    let code = r#"
        struct Kernel {};
        bool supports(const Node& node) {
            LOG(INFO) << "checking is not supported";
            if (x) { LOG(INFO) << "rank " << rank << " is not supported"; return false; }
            return true;
        }
        Kernel* create(const Node& node) { if (x) { printf("groups are not supported"); return nullptr; } return new Kernel; }
        REGISTER(A, supports) REGISTER(B, create)"#;
    check_rule(
        "macro = 'REGISTER'",
        code,
        &["A: rank {rank} is not supported", "B: groups are not supported"],
    );
}

#[test]
fn calls_reach_the_right_override_overload_and_specialisation() {
    let code = r#"
        namespace other { void check(int) { ENFORCE(x, "other is not supported"); } }
        namespace rt {
        struct Shape {};
        void check(const Shape&) { ENFORCE(x, "this shape is not supported"); }
        void check(int, int) { ENFORCE(x, "a pair is not supported"); }
        struct Base { virtual bool supports() const { return own(); } private: virtual bool own() const { return true; } };
        struct Shaped : Base { bool own() const override { Shape shape; check(shape); return true; } };
        template <typename T> struct Typed : Base { bool own() const override; };
        template <typename T> bool Typed<T>::own() const { return true; }
        template <> bool Typed<double>::own() const { ENFORCE(x, "double is not supported"); return true; }
        REGISTER(A, Base) REGISTER(B, Shaped) REGISTER(C, Typed<float>) REGISTER(D, Typed<double>)
        }"#;
    let expected = ["A", "B: this shape is not supported", "C", "D: double is not supported"];
    check_rule("macro = 'REGISTER'", code, &expected);
}

#[test]
fn a_static_function_is_its_own_files() {
    let code = r#"
        static void run() { ENFORCE(x, "a is not supported"); }
        REGISTER(A, run)
        //- src/more.cc
        #include "common.h"
        namespace { void run() { ENFORCE(x, "b is not supported"); } }
        REGISTER(B, run)"#;
    check_rule("macro = 'REGISTER'", code, &["A: a is not supported", "B: b is not supported"]);
}

#[test]
fn a_constructor_gives_its_fields_to_the_methods() {
    let code = r#"
        struct Attributes { int64_t mode_; Attributes(const Node& node) { node.GetAttr("fmod", &mode_); } };
        struct Kernel : Attributes {
            int packed_ = 0;
            Kernel(const Node& node) : Attributes(node) {}
            virtual void Pack() { Count(); }
            void Count() { ++packed_; }
            virtual void Run() const { ENFORCE(packed_ == 1, "internal error"); ENFORCE(mode_ == 0, "bad"); }
        };
        REGISTER(Mod, Kernel)"#;
    let keys = format!(
        "[code]\nrun_methods = 'Run'\nfills_defaults = true\n[accessors]\nattribute = '.GetAttr'\n{BY_MACRO}"
    );
    check_sentences(&keys, code, &["Mod: `fmod` must be 0"]);
}

#[test]
fn a_returned_condition_becomes_a_sentence() {
    let code = r"
        enum op_kind { OP_ABS, OP_ADD, OP_COPY, OP_MUL, OP_NORM, OP_ROPE, OP_SORT, OP_SUB, OP_COUNT };
        enum data_type { TYPE_F32, TYPE_F16, TYPE_I32, TYPE_Q4 };
        struct Tensor { op_kind op; data_type type; int64_t ne[4]; Tensor* src[4]; };
        bool supports(const Tensor* node) {
            const data_type first = node->src[0]->type;
            switch (node->op) {
                case OP_ABS: return first == TYPE_F32 || first == TYPE_F16;
                case OP_ADD:
                case OP_SUB: if (node->op == OP_SUB && first == TYPE_I32) return false;
                case OP_MUL: return first != TYPE_Q4;
                case OP_NORM: if (is_small(node)) return true; return node->src[0]->ne[0] % 32 == 0 && (node->op == OP_ADD || fits(node, 2));
                case OP_COPY: for (int i = 0; i < COUNT; ++i) if (node->src[i] && !is_dense(node->src[i])) return false; return true;
                default: return false;
            }
        }";
    let keys = format!(
        "[accessors]\ninputs = '.src'\ntype = '.type'\nshape = '.ne'\n[code.properties]\nis_dense = 'have no gaps'\n{BY_SWITCH}enum = 'op_kind'"
    );
    let expected = [
        "ABS: the first input must be float32 or float16",
        "ADD: the first input must not be q4",
        "COPY: each input must have no gaps ~",
        "MUL: the first input must not be q4",
        "NORM: the first output must be small, or `fits` must return true ~",
        "NORM: the first output must be small, or the first dimension of the first input must be a multiple of 32 ~",
        "SUB: the first input must not be int32",
        "SUB: the first input must not be q4",
    ];
    check_sentences(&keys, code, &expected);
}

#[test]
fn a_default_that_accepts_has_the_rest_of_the_enum() {
    let code = "
        enum op_kind { OP_ADD, OP_SORT, OP_UNARY, OP_COUNT };
        enum unary_kind { UNARY_ABS, UNARY_NEG };
        bool supports(const Node* node) {
            switch (node->op) {
                case OP_SORT: return false;
                case OP_UNARY: switch (unary_of(node)) { case UNARY_ABS: return true; default: return false; }
                default: return true;
            }
        }";
    let rules = format!(
        "{SOURCE}{BY_SWITCH}enum = 'op_kind'\n[[rule]]\nmatch = 'unary_of(node)'\nfunction = 'supports'\nenum = 'unary_kind'\nwithin = 'OP_UNARY'"
    );
    check(&rules, &files(code), &["ABS", "ADD", "SORT [stub]: not supported"]);
}

#[test]
fn a_limit_of_one_variant_names_it() {
    let code = r#"
        bool supports(const Node& node, const Options& options) {
            if (!options.is_new && node.op_type() == "Erf") return false;
            if (node.attribute("to") != 1) { LOG << "only float32 is supported"; return false; }
            return true;
        }
        REGISTER(Cast, supports)
        bool only_new(const Node& node, const Options& options) {
            if (!options.is_new && is_odd()) { LOG << "odd sizes are not supported"; return false; }
            return options.is_new;
        }
        REGISTER(Erf, only_new)"#;
    let variants =
        "[[variant]]\nname = 'New'\nvalues.is_new = true\n[[variant]]\nname = 'Old'\nvalues.is_new = false\n";
    let expected = ["Cast: only float32 is supported", "Erf: not supported (on Old)"];
    check_sentences(&format!("{variants}{BY_MACRO}"), code, &expected);
}

#[test]
fn a_statement_that_does_not_parse_marks_the_operators_that_reach_it() {
    let code = r#"
        void broken() { int x = = 1 @ 2; ENFORCE(x, "this is not supported"); }
        void odd(Node& node, List& list) {
            [[maybe_unused]] auto& first(node.inputs()); const Node* second(node.next());
            list.operator[](0) = 1;
            switch (x) { case 1: [[fallthrough]]; default: break; }
        }
        void calls() { broken(); }
        REGISTER(A, calls) REGISTER(B, odd)"#;
    let matrix = matrix(&format!("{SOURCE}{BY_MACRO}"), &files(code));
    assert_eq!(matrix.operators.iter().map(|row| row.incomplete).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn comments_correct_the_messages() {
    let code = r#"
        // opsheet: limitation: the ceil_mode attribute is ignored
        void run() {
            // opsheet: hide
            ENFORCE(x, "only warm caches are supported");
            ENFORCE(y, "expected rank 4"); // opsheet: limitation
        }
        REGISTER(A, run)"#;
    check_rule("macro = 'REGISTER'", code, &["A: expected rank 4 | the ceil_mode attribute is ignored"]);
    check_error(
        &format!("{SOURCE}{BY_MACRO}"),
        &files("// opsheet: hdie\nint x;"),
        &["src/ops.cc:2", "hdie"],
    );
}

#[test]
fn input_past_a_limit_is_refused_with_its_place() {
    let doubling =
        (1..40).fold("#define M0 x\n".to_owned(), |text, n| format!("{text}#define M{n} M{0} M{0}\n", n - 1));
    let cases = [
        ("#include \"ops.cc\"".to_owned(), "includes nest deeper"),
        (format!("{doubling}M39"), "limit"),
        ("namespace a {".repeat(300) + &"}".repeat(300), "scopes nest deeper"),
        ("#if 1\nint x;".to_owned(), "no `#endif`"),
    ];
    for (code, cause) in cases {
        check_error(&format!("{SOURCE}{BY_MACRO}"), &files(&code), &["src/ops.cc:", cause]);
    }
}

/// The limitations of an operator whose check has some statements, with `k` for its attribute `axis`.
fn limits_of(items: &str, statements: &str) -> Vec<String> {
    let code = format!(
        "{items}\nbool run(const Node& node) {{ int k = node.attribute(\"axis\"); {statements} return true; }}\nREGISTER(A, run)"
    );
    let row = matrix(&format!("{SOURCE}{BY_MACRO}"), &files(&code)).operators.remove(0);
    assert_ne!(row.status, opsheet_ops::Status::Stub, "{statements}");
    row.limitations.iter().map(ToString::to_string).collect()
}

#[test]
fn a_change_that_is_not_seen_makes_a_variable_unknown() {
    let changes = [
        "GetRank(node, r);",
        "std::tie(r, q) = both();",
        "stream >> r;",
        "int& alias = r; alias = unknown();",
        "int* address = &r; fill(address);",
    ];
    for change in changes {
        assert_eq!(
            limits_of("", &format!("int r = 0; {change} if (r != 1) return false;")),
            ["`r` must be 1"],
            "{change}"
        );
    }
    assert_eq!(limits_of("", "static int r = 0; if (r != 1) return false;"), ["`r` must be 1"]);
}

#[test]
fn a_test_has_the_value_that_it_had_where_it_was_made() {
    let cases = [
        ("const bool low = k < 0; if (low) k += 4; if (!low) return false;", "`axis` must be at most -1"),
        ("bool ok = k == 1; { int k = 7; if (!ok) return false; }", "`axis` must be 1"),
        ("if (static_cast<size_t>(k) >= 2) return false;", "`axis` must be 0 or 1"),
        ("do { if (k == 1) continue; return false; } while (0);", "`axis` must be 1"),
    ];
    for (statements, expected) in cases {
        assert_eq!(limits_of("", statements), [expected], "{statements}");
    }
}

#[test]
fn what_only_looks_like_a_refusal_is_none() {
    let cases = [
        ("", "if (should_abort()) { stop(); }"),
        ("", r#"bool ok = true; try { throw Error("x is not supported"); } catch (...) { ok = false; }"#),
        (
            "enum class ErrorCode { None, Bad }; ErrorCode f() { return ErrorCode::None; }",
            "if (f() != ErrorCode::None) return false;",
        ),
        ("struct Op { virtual bool in_place() { return false; } };", "keep(new Op());"),
    ];
    for (items, statements) in cases {
        assert_eq!(limits_of(items, statements), [""; 0], "{items} {statements}");
    }
}

#[test]
fn a_message_is_found_in_each_usual_form() {
    let cases = [
        ("", r#"if (x) { LOG(FATAL) << "x is not supported"; }"#),
        ("", r#"CHECK_EQ(x, 1) << "x is not supported";"#),
        ("", r#"if (x) { std::cerr << "x is not supported"; assert(false); exit(1); }"#),
        ("", r#"assert(x && "x is not supported");"#),
        (r#"int f() { if (x) { LOGE("x is not supported"); return -1; } return 0; }"#, "f();"),
        (
            r#"Status f() { if (x) return absl::UnimplementedError("x is not supported"); return Status::OK(); }"#,
            "RETURN_IF_ERROR(f());",
        ),
        (r#"struct GRU { GRU(int) noexcept { ENFORCE(x, "x is not supported"); } };"#, "GRU made(1);"),
        (r#"void ADD(int) { ENFORCE(x, "x is not supported"); }"#, "ADD(1);"),
        (
            r#"namespace rt { struct T {}; void f(T) { ENFORCE(x, "x is not supported"); } }"#,
            "rt::T t; f(t);",
        ),
        (r#"struct T { Q_OBJECT public: void f() { ENFORCE(x, "x is not supported"); } };"#, "T t; t.f();"),
    ];
    for (items, statements) in cases {
        assert_eq!(limits_of(items, statements), ["x is not supported"], "{items} {statements}");
    }

    let chain =
        r#"if (s == "a") f(); else if (s == "b") g(); else throw Error("this mode is not supported");"#;
    assert_eq!(limits_of("", chain), ["this mode is not supported (accepted: a, b)"]);

    let carrier = format!("{SOURCE}{BY_MACRO}[[message]]\ncall = 'Warn'\nkind = 'limitation'");
    check(
        &carrier,
        &files(r#"void run() { if (x) Warn() << "no " << what; } REGISTER(A, run)"#),
        &["A: no {what}"],
    );
}

#[test]
fn odd_code_ends() {
    let chain = (1..40)
        .fold("bool b0 = x > 0;".to_owned(), |text, n| format!("{text} bool b{n} = b{0} && b{0};", n - 1));
    let cases = [
        ("", r#"if (k != 1) { LOG < < "x is not supported"; return false; }"#.to_owned()),
        ("", "bool ok = fits(node); { bool ok = !ok && x; if (!ok) return false; }".to_owned()),
        ("", format!("{chain} if (!b39) return false;")),
        (
            "template <class T> void f() { f<V<T>>(); f<W<T>>(); }",
            "f<int>(); if (k != 1) return false;".to_owned(),
        ),
    ];
    for (items, statements) in cases {
        assert!(!limits_of(items, &statements).is_empty(), "{statements}");
    }
}

#[test]
fn no_registration_is_passed_over() {
    let cases = [
        ("macro = 'REGISTER'", "#define SAME(x) x\nREGISTER(A, f) SAME(REGISTER(B, f))"),
        ("macro = 'REGISTER'", "REGISTER(A, f)\n//- src/b.cc\n#include <missing.h>\nREGISTER(B, f)"),
        (
            "macro = 'REGISTER'",
            "#include \"ops.def\"\n#undef X\n#define X(n) REGISTER(n, f)\n#include \"ops.def\"\n\
             //- src/ops.def\n#ifndef X\n#define X(n)\n#endif\nX(A)\n#if 1\nX(B)\n#endif",
        ),
        ("call = 'put'", r#"bool S::done = put("A", f); S::S() : done(put("B", f)) {}"#),
        ("list = 'all'", r#"Array all = {{{.name = "A", .run = f}, {"B", f}, {nullptr, nullptr}}};"#),
        ("list = 'all'", r#"struct Table all = {.name = "default", .op_A = f, .op_B = f};"#),
        ("list = 'all'", "Run all[] = {[OP_A] = f, [OP_B] = f};"),
        ("match = 'op'", "void run(int op) { switch (op) { case (int) OP_A: f(); } if (OP_B == op) f(); }"),
    ];
    for (rule, code) in cases {
        let matrix = matrix(&format!("{SOURCE}[[rule]]\n{rule}"), &files(&format!("void f() {{}}\n{code}")));
        assert_eq!(matrix.operators.iter().map(|row| &*row.name).collect::<Vec<_>>(), ["A", "B"], "{code}");
    }

    let data = format!("float table[] = {{{}}};\nvoid f() {{}} REGISTER(A, f)", "1.5, ".repeat(20_000));
    check(&format!("{SOURCE}{BY_MACRO}"), &files(&data), &["A"]);
}

#[test]
fn a_loop_over_a_shape_is_about_each_dimension() {
    let code = "
        bool run(const Node& node) {
            for (const auto& size : node.input(0).shape().dim()) {
                if (!size.has_dim_value()) return false;
                if (size.dim_value() > 4096) return false;
            }
            return true;
        }
        REGISTER(Relu, run)";
    let expected = [
        "Relu: each dimension of the input `X` must be at most 4096",
        "Relu: the shape of the input `X` must be static",
    ];
    check_sentences(BY_MACRO, code, &expected);
}

#[test]
fn a_runtimes_own_schema_says_which_nodes_are_valid() {
    let code = r#"
        auto schema = OpSchema("Scale").Attr("mode", "", AttributeProto::INT, static_cast<int64_t>(0))
            .Input(0, "X", "", "T").Output(0, "Y", "", "T").TypeConstraint("T", {"tensor(float)"}, "");
        bool run(const Node& node) { return node.attribute("mode") == 0 && !node.has_attribute("layout"); }
        REGISTER(Scale, run)"#;
    check_sentences(
        &format!("[code]\nfills_defaults = true\n{BY_MACRO}"),
        code,
        &["Scale: `mode` must be 0"],
    );
}

#[test]
fn a_default_method_that_always_fails_may_not_be_called() {
    let code = r#"
        struct Base { virtual void run(const Node& node) = 0; virtual void parse(const Node& node) { throw Error("attributes are not supported"); } };
        struct Relu : Base { void run(const Node& node) {} };
        Base* create(const std::string& name) { if (name == "Relu") return new Relu; return nullptr; }"#;
    let rule = "[[rule]]\nmatch = 'name'\nfunction = 'create'\n";
    check_sentences(rule, code, &["Relu: attributes are not supported ~"]);
}

#[test]
fn the_default_of_a_switch_is_when_no_case_matches() {
    let code = r#"
        void cast(const Node& node) { switch (target()) { case 1: break; default: throw Error("unsupported target"); } }
        REGISTER(Cast, cast)"#;
    let row = matrix(&format!("{SOURCE}{BY_MACRO}"), &files(code)).operators.remove(0);
    let condition = serde_json::json!(row.limitations[0].condition);
    assert_eq!(condition["opaque_test"], "target() matches no case");
}
