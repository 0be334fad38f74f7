//! Explains why a server's process could not be started.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use tokio::task::spawn_blocking;

use crate::base::text;
use crate::model::failure::{Failure, Phase};

const MAX_SHEBANG_BYTES: u64 = 256;

pub async fn explain(program: &Path, error: &io::Error) -> Failure {
    let shown = program.display();
    let failure = match error.kind() {
        // The program itself was found a moment ago, so what is missing is something it needs.
        ErrorKind::NotFound => {
            let script = program.to_owned();
            let shebang = spawn_blocking(move || read_shebang(&script)).await;
            missing_interpreter(program, shebang.unwrap_or_default())
        }
        ErrorKind::PermissionDenied => {
            Failure::lasting(format!("{shown} is not executable"), "run `chmod +x` on it")
        }
        _ => Failure::transient(
            format!("{shown} could not be started: {}", text::cause(error)),
            "check that it is a program for this system, \
             and that the machine has room for another process",
        ),
    };
    failure.at(Phase::Launch)
}

fn missing_interpreter(program: &Path, shebang: Option<String>) -> Failure {
    let shown = program.display();

    let Some(shebang) = shebang else {
        let cause = format!("the interpreter or loader that {shown} needs is missing");
        return Failure::lasting(cause, "use a build that is made for this system");
    };

    if shebang.ends_with('\r') {
        let cause = format!(
            "the interpreter of {shown} is missing, \
             because its `#!` line ends in a Windows line break"
        );
        return Failure::lasting(cause, "save the script with Unix line endings");
    }

    let cause = format!("the interpreter `{}` of {shown} is missing", shebang.trim());
    Failure::lasting(cause, "install it")
}

/// What follows `#!` on a script's first line, with any carriage return.
fn read_shebang(script: &Path) -> Option<String> {
    let file = File::open(script).ok()?;
    let mut start = Vec::new();
    file.take(MAX_SHEBANG_BYTES).read_to_end(&mut start).ok()?;

    let after_marker = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    let first_line = after_marker.split('\n').next()?;
    Some(first_line.to_owned())
}
