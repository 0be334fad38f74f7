//! Reads a command line that a person has written, such as `$EDITOR`.

use std::path::PathBuf;

use shell_words::ParseError;

use crate::base::host::Host;

pub fn split(line: &str) -> Result<Vec<String>, ParseError> {
    split_as(line, cfg!(windows))
}

/// On Windows a backslash is part of a path, and escapes nothing.
fn split_as(line: &str, is_windows: bool) -> Result<Vec<String>, ParseError> {
    if !is_windows {
        return shell_words::split(line);
    }

    // No command line has a NUL, so that can stand in for it.
    let words = shell_words::split(&line.replace('\\', "\0"))?;
    Ok(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

/// The file to run. Windows itself would look only for an `.exe`, and `code` is a `.cmd`.
pub fn find_program(name: &str, host: &Host) -> PathBuf {
    which::which_in(name, host.var_os("PATH"), ".").unwrap_or_else(|_| name.into())
}

#[cfg(test)]
mod tests {
    use super::split_as;

    #[test]
    fn a_backslash_is_kept_only_on_windows() {
        let line = r#""C:\Program Files\vim.exe" -u C:\vimrc"#;
        let words = [r"C:\Program Files\vim.exe", "-u", r"C:\vimrc"];
        assert_eq!(split_as(line, true).unwrap(), words);

        assert_eq!(
            split_as(r"my\ editor -w", false).unwrap(),
            ["my editor", "-w"]
        );
    }
}
