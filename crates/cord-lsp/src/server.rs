//! The message loop.
//!
//! An edit only marks its project stale. Checking is deferred until the message queue is empty, so
//! a burst of keystrokes costs one check.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cord_model::Encoding;
use crossbeam_channel::select;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as notifications, Notification as _};
use lsp_types::request::{self as requests, Request as _};
use lsp_types::{
    ClientCapabilities, InitializeResult, PositionEncodingKind, PublishDiagnosticsParams,
    ServerInfo, Uri,
};
use serde_json::Value;

use crate::background::BackgroundExplorer;
use crate::features::{self, RequestError};
use crate::project::{EditorProject, locate_document};

/// The interval at which project directories are polled, because not every editor watches files.
const DISK_POLL_INTERVAL: Duration = Duration::from_millis(500);

pub enum ExitKind {
    ShutDown,
    /// The editor exited or disconnected without a `shutdown` request.
    Abrupt,
}

/// Serves one editor on standard input and output.
pub fn run_server() -> Result<ExitKind, Box<dyn Error + Send + Sync>> {
    let (connection, threads) = Connection::stdio();
    let (id, mut parameters) = connection.initialize_start()?;
    let capabilities = parameters.get_mut("capabilities").map(Value::take).unwrap_or_default();
    let client: ClientCapabilities = serde_json::from_value(capabilities).unwrap_or_default();
    let (encoding_name, encoding) = negotiate_encoding(&client);
    let server_info =
        Some(ServerInfo { name: "cordc".into(), version: Some(env!("CARGO_PKG_VERSION").into()) });
    let result =
        InitializeResult { capabilities: features::build_capabilities(encoding_name), server_info };
    connection.initialize_finish(id, serde_json::to_value(result)?)?;
    let lens_refresh_support =
        client.workspace.and_then(|workspace| workspace.code_lens?.refresh_support);
    let server = Server {
        connection,
        encoding,
        supports_lens_refresh: lens_refresh_support == Some(true),
        projects: BTreeMap::new(),
        pending_explorations: BTreeSet::new(),
        published: BTreeMap::new(),
        background: BackgroundExplorer::start(),
        sent_request_count: 0,
    };
    let exit_kind = server.run_message_loop();
    threads.join()?;
    Ok(exit_kind)
}

/// Returns the first supported encoding that `client` offers, or UTF-16, which every client must
/// support.
fn negotiate_encoding(client: &ClientCapabilities) -> (PositionEncodingKind, Encoding) {
    let offered =
        client.general.iter().flat_map(|general| general.position_encodings.iter().flatten());
    let mut supported = offered.filter_map(|name| match name.as_str() {
        "utf-8" => Some((name.clone(), Encoding::Utf8)),
        "utf-16" => Some((name.clone(), Encoding::Utf16)),
        "utf-32" => Some((name.clone(), Encoding::Characters)),
        _ => None,
    });
    supported.next().unwrap_or((PositionEncodingKind::UTF16, Encoding::Utf16))
}

struct Server {
    connection: Connection,
    encoding: Encoding,
    supports_lens_refresh: bool,
    /// The projects, keyed by directory. A project exists while one of its documents is open.
    projects: BTreeMap<PathBuf, EditorProject>,
    pending_explorations: BTreeSet<PathBuf>,
    /// The last published diagnostics, keyed by directory and file name.
    published: BTreeMap<(PathBuf, String), PublishDiagnosticsParams>,
    background: BackgroundExplorer,
    sent_request_count: i32,
}

impl Server {
    fn run_message_loop(mut self) -> ExitKind {
        let mut exit_kind = ExitKind::Abrupt;
        let mut next_poll = Instant::now() + DISK_POLL_INTERVAL;
        loop {
            if self.connection.receiver.is_empty() {
                self.update_projects();
            }
            select! {
                recv(self.connection.receiver) -> message => match message {
                    Err(_) => return exit_kind,
                    Ok(Message::Notification(notification)) if notification.method == notifications::Exit::METHOD => return exit_kind,
                    Ok(Message::Notification(notification)) => _ = self.handle_notification(notification),
                    Ok(Message::Request(request)) if request.method == requests::Shutdown::METHOD => {
                        exit_kind = ExitKind::ShutDown;
                        self.send_message(Response::new_ok(request.id, ()));
                    }
                    Ok(Message::Request(request)) => self.handle_request(request),
                    Ok(Message::Response(_)) => {}
                },
                recv(self.background.updates) -> _ => {
                    self.update_projects();
                    self.publish_diagnostics();
                    self.refresh_lenses();
                },
                default(next_poll.saturating_duration_since(Instant::now())) => {
                    self.reload_from_disk();
                    next_poll = Instant::now() + DISK_POLL_INTERVAL;
                }
            }
        }
    }

    fn send_message(&self, message: impl Into<Message>) {
        // If the editor has disconnected, the message loop exits at its next read.
        _ = self.connection.sender.send(message.into());
    }

    /// Returns `None` if `notification` is malformed or refers to a project that is not open. The
    /// protocol has no response to a notification.
    fn handle_notification(&mut self, notification: Notification) -> Option<()> {
        use notifications::*;
        match notification.method.as_str() {
            DidOpenTextDocument::METHOD => {
                let document = parse_parameters::<DidOpenTextDocument>(notification)?.text_document;
                let directory = locate_document(&document.uri).0;
                self.pending_explorations.insert(directory.clone());
                let project = self
                    .projects
                    .entry(directory)
                    .or_insert_with(|| EditorProject::new(&document.uri, self.encoding));
                project.open_document(document.uri, document.version, document.text);
            }
            DidChangeTextDocument::METHOD => {
                let change = parse_parameters::<DidChangeTextDocument>(notification)?;
                let (directory, document) =
                    (locate_document(&change.text_document.uri).0, change.text_document);
                self.pending_explorations.remove(&directory);
                self.projects.get_mut(&directory)?.edit_document(
                    &document.uri,
                    document.version,
                    change.content_changes,
                );
            }
            DidSaveTextDocument::METHOD => {
                self.pending_explorations.insert(
                    locate_document(
                        &parse_parameters::<DidSaveTextDocument>(notification)?.text_document.uri,
                    )
                    .0,
                );
                self.reload_from_disk();
            }
            DidCloseTextDocument::METHOD => {
                let uri = parse_parameters::<DidCloseTextDocument>(notification)?.text_document.uri;
                let directory = locate_document(&uri).0;
                self.projects.get_mut(&directory)?.close_document(&uri);
                self.projects.retain(|_, project| project.find_open_document().is_some());
                self.pending_explorations.insert(directory);
                self.update_projects();
                self.publish_diagnostics();
            }
            DidChangeWatchedFiles::METHOD => self.reload_from_disk(),
            _ => {}
        }
        Some(())
    }

    fn reload_from_disk(&mut self) {
        for (directory, project) in &mut self.projects {
            if project.reload_from_disk() || project.exploration.is_outdated() {
                self.pending_explorations.insert(directory.clone());
            }
        }
    }

    /// Checks the stale projects, and starts the pending explorations.
    fn update_projects(&mut self) {
        let stale = self.projects.values_mut().filter(|project| project.is_stale);
        // A panic's message appears in the editor's log, and the check may succeed after the next
        // edit.
        let replaced: Vec<_> = stale
            .map(|project| catch_unwind(AssertUnwindSafe(|| project.analyze_scripts())))
            .collect();
        let starts_exploration = !self.pending_explorations.is_empty();
        for directory in std::mem::take(&mut self.pending_explorations) {
            if let Some(project) = self.projects.get_mut(&directory) {
                project.exploration = self.background.queue_exploration(&project.scripts);
            }
        }
        // Starting an exploration discards the diagnostics of the previous one.
        if !replaced.is_empty() || starts_exploration {
            self.publish_diagnostics();
        }
    }

    /// Sends the diagnostics of each file whose version or diagnostics have changed.
    fn publish_diagnostics(&mut self) {
        let diagnostics = self.projects.values().flat_map(features::collect_diagnostics);
        let current: BTreeMap<_, _> =
            diagnostics.map(|file| (locate_document(&file.uri), file)).collect();
        let removed = self.published.iter().filter(|(path, _)| !current.contains_key(path));
        let cleared = removed
            .map(|(_, file)| PublishDiagnosticsParams::new(file.uri.clone(), Vec::new(), None));
        let changed = current.iter().filter(|&(path, file)| self.published.get(path) != Some(file));
        for file in cleared.chain(changed.map(|(_, file)| file.clone())) {
            self.send_message(Notification::new(
                notifications::PublishDiagnostics::METHOD.into(),
                file,
            ));
        }
        self.published = current;
    }

    fn refresh_lenses(&mut self) {
        if self.supports_lens_refresh {
            self.sent_request_count += 1;
            self.send_message(Request::new(
                self.sent_request_count.into(),
                requests::CodeLensRefresh::METHOD.into(),
                (),
            ));
        }
    }

    fn handle_request(&mut self, request: Request) {
        self.update_projects();
        let uri = request
            .params
            .pointer("/textDocument/uri")
            .and_then(|uri| uri.as_str()?.parse::<Uri>().ok());
        let document = uri.and_then(|uri| {
            let project = self.projects.get(&locate_document(&uri).0)?;
            Some((project, project.find_file_id(&uri)?))
        });
        let response = catch_unwind(AssertUnwindSafe(|| {
            features::dispatch_request(document, &request.method, request.params)
        }));
        let response = response.unwrap_or_else(|_| {
            Err(RequestError(
                ErrorCode::InternalError,
                "internal error in cordc; see the server log for details".into(),
            ))
        });
        self.send_message(match response {
            Ok(result) => Response::new_ok(request.id, result),
            Err(RequestError(code, message)) => Response::new_err(request.id, code as i32, message),
        });
    }
}

fn parse_parameters<N: notifications::Notification>(
    notification: Notification,
) -> Option<N::Params> {
    serde_json::from_value(notification.params).ok()
}
