//! The doctor's findings.

use std::fmt::Display;
use std::io::{self, Write};

/// Prints findings as they come.
#[derive(Default)]
pub struct Report {
    pub failures: usize,
    /// All that was printed.
    pub text: String,
}

impl Report {
    pub fn ok(&mut self, subject: &str, finding: impl Display) {
        self.row("ok", subject, &finding.to_string());
    }

    /// For what limits Scoria without stopping it.
    pub fn warn(&mut self, subject: &str, finding: impl Display, remedy: impl Display) {
        self.row("warning", subject, &finding.to_string());
        self.row("", "  remedy", &remedy.to_string());
    }

    pub fn require<T>(
        &mut self,
        subject: &str,
        outcome: Result<T, String>,
        describe: impl FnOnce(&T) -> String,
        remedy: &str,
    ) -> Option<T> {
        match &outcome {
            Ok(found) => self.ok(subject, describe(found)),
            Err(why) => {
                self.failures += 1;
                self.row("FAILED", subject, why);
                if !remedy.is_empty() {
                    self.row("", "  remedy", remedy);
                }
            }
        }
        outcome.ok()
    }

    fn row(&mut self, verdict: &str, subject: &str, text: &str) {
        let text = text.trim_end().replace('\n', &format!("\n{:23}", ""));
        let row = format!("{verdict:<9}{subject:<14}{text}\n");
        // The exit status still tells the result to someone who has closed the stream.
        let _ = io::stdout().write_all(row.as_bytes());
        self.text += &row;
    }
}
