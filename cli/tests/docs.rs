//! The manual: its links lead somewhere, its commands exist, and its marked snippets run.
#![cfg(unix)]

mod support;

use std::{
    fs,
    path::{Path, PathBuf},
};

use support::{CHATPIPE, Home, Start};

/// Precedes a `sh` block that is run with a console chat open, and gives text that it must print.
const RUN_MARK: &str = "<!-- run: prints \"";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn pages() -> Vec<(PathBuf, String)> {
    let listing = |dir: PathBuf| fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let paths = listing(root().into()).chain(listing(root().join("docs")));
    let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Each `sh` block, with the line before it.
fn snippets(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.match_indices("```sh\n").map(|(start, fence)| {
        let before = page[..start].trim_end().lines().last().unwrap().trim();
        (before, page[start + fence.len()..].split("```").next().unwrap())
    })
}

#[test]
fn every_link_leads_to_a_file_and_heading() {
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let prose = page.split("```").step_by(2).flat_map(|text| text.split('`').step_by(2));
        let links =
            prose.flat_map(|text| text.split("](").skip(1)).filter_map(|it| it.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let has_heading = text.lines().any(|it| it.starts_with('#') && anchor(it) == heading);
            if !target.exists() || !(heading.is_empty() || has_heading) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_readme_is_short_and_lists_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    assert!(readme.lines().count() <= 150);
    for (path, _) in pages() {
        let link = format!("({})", path.strip_prefix(root()).unwrap().display());
        assert!(link == "(README.md)" || readme.contains(&link), "the README lacks {link}");
    }
}

#[test]
fn every_command_and_flag_in_a_snippet_exists() {
    let home = Home::new();
    let mut commands = 0;
    for (path, page) in pages() {
        let lines = snippets(&page).flat_map(|(_, snippet)| snippet.lines());
        let calls = lines
            .filter(|line| !line.trim().starts_with('#'))
            .flat_map(|line| line.split(" #").next().unwrap().split("chatpipe ").skip(1));
        for call in calls {
            let mut words =
                call.split_whitespace().take_while(|word| !["--", "|", "&&"].contains(word));
            let is_command = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
            let Some(command) = words.next().filter(is_command).filter(|it| !it.starts_with('-'))
            else {
                continue;
            };
            let help = home.chatpipe(&[command, "--help"]).feed("");
            assert_eq!(help.code, Some(0), "{}: chatpipe {call}", path.display());
            for flag in words.filter(|word| word.starts_with("--")) {
                let flag = flag.trim_end_matches(['\'', '"', ')']);
                assert!(
                    help.stdout.contains(flag),
                    "{}: chatpipe {command} {flag}",
                    path.display()
                );
            }
            commands += 1;
        }
    }
    assert!(commands > 10);
}

#[test]
fn the_marked_snippets_print_what_they_promise() {
    let bin = Path::new(CHATPIPE).parent().unwrap();
    let search_path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let mut run = 0;
    for (path, page) in pages() {
        for (mark, snippet) in snippets(&page) {
            let Some(promise) = mark.strip_prefix(RUN_MARK) else { continue };
            let home = Home::new();
            let name = home.path().file_name().unwrap().to_str().unwrap();
            let mut shell =
                home.chatpipe(&["open", "--console", "--name", name, "--", "sh", "-ec", snippet]);
            let stdout = shell.env("PATH", &search_path).feed("").expect(0, "").stdout;
            let promise = promise.strip_suffix("\" -->").unwrap();
            assert!(stdout.contains(promise), "{}: {snippet}\n{stdout}", path.display());
            run += 1;
        }
    }
    assert!(run > 2);
}
