//! The table of operators that a project has kept by hand so far.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use opsheet_base::markdown::is_generated_page;
use opsheet_base::{Diagnostic, Error, Result, atomic, files, paths, text};
use opsheet_ops::Matrix;
use opsheet_ops::internal::{Audit, PageReading};

/// The name in the markers.
pub(super) const MARKER: &str = "ops";
/// The folders whose pages are read, beside those at the root.
const FOLDERS: [&str; 2] = ["doc", "docs"];

/// Pages whose names start with these are changelogs, which list the operators of earlier releases.
const CHANGELOG_PREFIXES: [&str; 4] = ["change", "history", "news", "release"];

/// A page that names at least half of a matrix's operators.
pub struct HandKept {
    /// The page's path, relative to the project's root.
    pub(super) path: String,
    file: PathBuf,
    audit: Audit,
}

impl HandKept {
    /// Finds the page that names the most operators of a matrix.
    pub(super) fn find(root: &Path, matrix: &Matrix) -> Option<Self> {
        let mut pages = files::list(root).unwrap_or_default();
        for folder in FOLDERS.map(|name| root.join(name)).iter().filter(|folder| files::is_folder(folder)) {
            pages.extend(files::walk(folder, |_| true).unwrap_or_default());
        }
        pages.retain(|page| is_hand_written(page));

        let audits = pages.into_iter().filter_map(|file| {
            let audit = Audit::new(&file, &PageReading::default(), &[("", matrix)]).ok()?;
            Some(Self { path: paths::relative(&file, root), file: paths::clean(&file), audit })
        });

        let best = audits.max_by_key(|page| page.audit.agreeing())?;
        if best.audit.agreeing() * 2 >= matrix.operators.len() { Some(best) } else { None }
    }

    /// Says how the table differs from the source.
    pub fn drift(&self) -> Diagnostic {
        let line = self.audit.first_line;
        if !self.audit.is_finding() {
            return Diagnostic::note("this table of operators is kept by hand, and agrees with the source")
                .at(&self.file, line);
        }

        Diagnostic::warning(format_args!(
            "this table of operators is kept by hand, and has {}",
            self.audit.summary()
        ))
        .at(&self.file, line)
        .help(format_args!("`opsheet ops audit {}` lists them", self.path))
    }

    /// The lines that a generated table could take the place of.
    pub fn lines(&self) -> Option<RangeInclusive<usize>> {
        let lines = self.audit.block.clone()?;
        let page = text::read(&self.file).ok()?.to_lowercase();
        let line = |number: usize| page.lines().nth(number - 1).unwrap_or_default().trim();
        let first = line(*lines.start());
        let last = line(*lines.end());

        // An HTML table that shares a line with other text can't be replaced by lines.
        let is_alone = !first.contains("<table") || first.starts_with("<table") && last.ends_with("</table>");
        if is_alone { Some(lines) } else { None }
    }

    /// Puts the markers around it, and changes nothing else. `docs` then replaces what is between them.
    pub(super) fn mark(&self) -> Result<()> {
        let fail = |cause: std::io::Error| {
            Error::new(format_args!("can't add the markers: {cause}")).in_file(&self.file)
        };
        let old = std::fs::read_to_string(&self.file).map_err(fail)?;
        let end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let Some(lines) = self.lines() else { return Ok(()) };

        let mut new = String::new();
        for (line, number) in old.split_inclusive('\n').zip(1..) {
            if number == *lines.start() {
                new.extend(["<!-- opsheet:begin ", MARKER, " -->", end]);
            }
            new += line;
            if number == *lines.end() {
                if !line.ends_with('\n') {
                    new += end;
                }
                new.extend([end, "<!-- opsheet:end ", MARKER, " -->", end]);
            }
        }
        atomic::write(&files::real(&self.file), new).map_err(fail)
    }
}

/// Whether a file is a Markdown page that is neither a changelog nor generated.
fn is_hand_written(page: &Path) -> bool {
    let name = page.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_changelog = CHANGELOG_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    // A plan or a post describes the day that its name starts with.
    let is_dated =
        name.split_once('-').is_some_and(|(year, _)| year.len() == 4 && year.parse::<u16>().is_ok());
    if !paths::has_extension(page, "md") || is_changelog || is_dated {
        return false;
    }

    text::read(page).is_ok_and(|text| !is_generated_page(&text) && !text.contains("opsheet:begin ops "))
}
