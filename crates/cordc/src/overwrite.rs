//! Keeps a command from overwriting its inputs, or one of its outputs with another.

use std::path::{Path, PathBuf};
use std::{env, fs};

use cord_model::Diagnostic;
use cord_project::resolve_path;

/// Linux's limit, which also ends a cycle of links.
const MAX_LINK_DEPTH: usize = 40;

/// The name of an option, and its value if it was given.
pub type OutputOption<'a> = (&'static str, Option<&'a Path>);

/// Fails if one of `outputs` names the same file as one of `inputs` or as another output.
pub fn check_outputs(outputs: &[OutputOption], inputs: &[PathBuf]) -> Result<(), Diagnostic> {
    let mut earlier_outputs = Vec::new();
    for &(option, path) in outputs {
        let Some(path) = path else { continue };
        let Some(identity) = identify_file(path) else { continue };
        let is_same = |input: &PathBuf| identify_file(input).as_ref() == Some(&identity);
        let reason = match earlier_outputs.iter().find(|(_, other)| *other == identity) {
            Some((other_option, _)) => format!("it is also the output of `{other_option}`"),
            None if path.is_file() && inputs.iter().any(is_same) => {
                "it is an input of this command".into()
            }
            None => {
                earlier_outputs.push((option, identity));
                continue;
            }
        };
        return Err(Diagnostic::new(format!("cannot write `{}`: {reason}", path.display()))
            .with_hint(format!("give `{option}` another path")));
    }
    Ok(())
}

/// The paths that an adapter's command line may read: its program, and each argument or part of
/// one, as in `--config=adapter.toml`, `sh -c "python3 adapter.py"` and `python3 -m adapter`.
pub fn list_command_files(command: &[String]) -> Vec<PathBuf> {
    let is_delimiter =
        |character: char| character.is_whitespace() || "=;&|<>()'\"".contains(character);
    let mut files = Vec::new();
    for argument in command {
        let option_value = argument.split_once('=').map(|(_, value)| value);
        let parts = argument.split(is_delimiter).chain(option_value).chain([argument.as_str()]);
        files.extend(parts.map(PathBuf::from));
    }
    let modules = command.windows(2).filter(|pair| pair[0] == "-m");
    files.extend(modules.map(|pair| PathBuf::from(pair[1].replace('.', "/") + ".py")));
    if let (Some(program), Some(search_path)) = (command.first(), env::var_os("PATH")) {
        let mut candidates =
            env::split_paths(&search_path).map(|directory| directory.join(program));
        files.extend(candidates.find(|candidate| candidate.is_file()));
    }
    files
}

pub fn is_same_file(first: &Path, second: &Path) -> bool {
    identify_file(first).is_some_and(|identity| identify_file(second) == Some(identity))
}

#[derive(PartialEq)]
enum FileIdentity {
    #[cfg(unix)]
    Inode {
        device: u64,
        inode: u64,
    },
    CanonicalPath(PathBuf),
}

/// `None` for a device or a pipe, such as `/dev/null`, which any number of writers may share.
fn identify_file(path: &Path) -> Option<FileIdentity> {
    match fs::metadata(path) {
        Ok(metadata) if !metadata.is_file() && !metadata.is_dir() => None,
        #[cfg(unix)]
        Ok(metadata) => {
            use std::os::unix::fs::MetadataExt;
            Some(FileIdentity::Inode { device: metadata.dev(), inode: metadata.ino() })
        }
        _ => {
            // A dangling link starts to resolve once another output creates its target.
            let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
            let chain = std::iter::successors(Some(path.to_owned()), follow);
            Some(FileIdentity::CanonicalPath(resolve_path(&chain.take(MAX_LINK_DEPTH).last()?)))
        }
    }
}
