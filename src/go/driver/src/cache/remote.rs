//! The program that `GOCACHEPROG` names, which keeps entries for many machines. It takes requests and gives responses,
//! in any order, as lines of JSON; `go doc cmd/go/internal/cacheprog` describes them.

use std::collections::HashMap;
use std::fs;
use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use blake3::Hash;
use ingot_load::{Error, search_absolute_folders};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::keys::KeyHasher;
use crate::split_quoted;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Response {
    #[serde(rename = "ID")]
    id: u64,
    err: String,
    known_commands: Option<Vec<String>>,
    miss: bool,
    disk_path: PathBuf,
}

/// Whoever waits for each response. It is gone once the program has stopped answering.
type Waiting = Arc<Mutex<Option<HashMap<u64, mpsc::Sender<Response>>>>>;

#[derive(Debug)]
pub struct Remote {
    command_line: String,
    child: Child,
    commands: Vec<String>,
    requests: Mutex<ChildStdin>,
    last_id: AtomicU64,
    waiting: Waiting,
    first_fault: OnceLock<String>,
}

impl Remote {
    pub fn start(command_line: &str) -> Result<Remote, Error> {
        let fault = |cause: &dyn std::fmt::Display| Error::new(format_args!("GOCACHEPROG={command_line}: {cause}"));
        let words = split_quoted(command_line).map_err(|cause| fault(&cause))?;
        let (program, arguments) = words.split_first().ok_or_else(|| fault(&"it is blank"))?;
        let mut command = Command::new(program);
        search_absolute_folders(&mut command).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(|error| fault(&error))?;
        let (requests, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let mut responses = serde_json::Deserializer::from_reader(BufReader::new(output)).into_iter::<Response>();
        let Some(commands) = responses.next().and_then(|greeting| greeting.ok()?.known_commands) else {
            _ = child.kill().and_then(|()| child.wait());
            return Err(fault(&"it does not begin by naming its commands"));
        };
        let waiting = Waiting::new(Mutex::new(Some(HashMap::new())));
        let readers = waiting.clone();
        std::thread::spawn(move || {
            for response in responses.map_while(Result::ok) {
                if let Some(reader) = readers.lock().as_mut().and_then(|readers| readers.remove(&response.id)) {
                    _ = reader.send(response);
                }
            }
            readers.lock().take();
        });
        let (last_id, first_fault) = Default::default();
        Ok(Remote {
            command_line: command_line.to_owned(),
            child,
            commands,
            requests: requests.into(),
            last_id,
            waiting,
            first_fault,
        })
    }

    /// The key of a local record which says that this cache has been given an entry.
    pub fn receipt(&self, key: Hash) -> Hash {
        KeyHasher::new("receipt").bytes(&self.command_line).hash(key).finish()
    }

    /// The caller checks what it gets.
    pub fn get(&self, key: Hash) -> Option<Vec<u8>> {
        let response = self.request("get", json!({"ActionID": BASE64_STANDARD.encode(key.as_bytes())}), &[])?;
        if response.miss { None } else { fs::read(response.disk_path).ok() }
    }

    /// Says whether the entry was taken.
    pub fn put(&self, key: Hash, body: &[u8]) -> bool {
        let [key, digest] = [key.as_bytes(), &Sha256::digest(body)[..]].map(|id| BASE64_STANDARD.encode(id));
        self.request("put", json!({"ActionID": key, "OutputID": digest, "BodySize": body.len()}), body).is_some()
    }

    /// Waits for the program to finish its uploads, and gives the first fault that it had.
    pub fn close(mut self) -> Option<String> {
        self.request("close", json!({}), &[]);
        drop(self.requests);
        _ = self.child.wait();
        self.first_fault.into_inner()
    }

    fn request(&self, command: &str, fields: Value, body: &[u8]) -> Option<Response> {
        if self.commands.iter().all(|known| known != command) {
            return None;
        }
        let fault = match self.exchange(command, fields, body) {
            Some(response) if response.err.is_empty() => return Some(response),
            Some(response) => response.err,
            // A program may exit as soon as it is told to.
            None if command == "close" => return None,
            None => "the program has stopped answering".to_owned(),
        };
        _ = self.first_fault.set(fault);
        None
    }

    fn exchange(&self, command: &str, mut fields: Value, body: &[u8]) -> Option<Response> {
        let (id, (sender, receiver)) = (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, mpsc::channel());
        self.waiting.lock().as_mut()?.insert(id, sender);
        (fields["ID"], fields["Command"]) = (id.into(), command.into());
        // The blank line is the go command's, and some programs count on it.
        let mut text = format!("{fields}\n\n");
        if !body.is_empty() {
            text += &format!("\"{}\"\n", BASE64_STANDARD.encode(body));
        }
        self.requests.lock().write_all(text.as_bytes()).ok()?;
        receiver.recv().ok()
    }
}
