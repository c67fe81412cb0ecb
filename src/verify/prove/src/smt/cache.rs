//! Answers that the solver has given, by the hash of their queries.
//!
//! The file is a log of lines `key check answer`. A line whose check fails, as a torn one does, is ignored.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

#[derive(Default)]
pub struct Cache {
    answers: HashMap<String, String>,
    log: Option<File>,
}

pub fn digest(parts: &[&str]) -> String {
    blake3::hash(parts.join("\n").as_bytes()).to_hex()[..32].into()
}

impl Cache {
    pub fn open(path: &Path) -> io::Result<Cache> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let log = File::options().create(true).append(true).open(path)?;
        let entry = |line: &str| {
            let (key, rest) = line.split_once(' ')?;
            let (check, answer) = rest.split_once(' ')?;
            (check == digest(&[key, answer])).then(|| (key.into(), answer.into()))
        };
        let answers = String::from_utf8_lossy(&fs::read(path)?).lines().filter_map(entry).collect();
        Ok(Cache { answers, log: Some(log) })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.answers.get(key).map(String::as_str)
    }

    pub fn insert(&mut self, key: String, answer: String) -> io::Result<()> {
        let line = format!("{key} {} {answer}\n", digest(&[&key, &answer]));
        self.answers.insert(key, answer);
        self.log.as_mut().map_or(Ok(()), |log| log.write_all(line.as_bytes()))
    }
}
