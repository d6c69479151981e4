//! A Language Server Protocol client for `cordc lsp`.

use std::collections::HashMap;
use std::io::BufReader;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::support::{CORDC, Sandbox};

/// The timeout for each message from the server. Only a hang exceeds it.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Editor {
    pub sandbox: Sandbox,
    server: Child,
    input: ChildStdin,
    output: Receiver<Message>,
    /// The last request's number, or the last edit's version.
    counter: i32,
    /// The text of each open document.
    buffers: HashMap<String, String>,
    /// The last diagnostics for each URI.
    published: HashMap<String, Value>,
}

impl Editor {
    pub fn start(sandbox: Sandbox, encoding: &str) -> Self {
        let mut command = sandbox.create_command(CORDC);
        command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server =
            command.stderr(std::fs::File::create(sandbox.path("log")).unwrap()).spawn().unwrap();
        let (input, mut reader) =
            (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut reader) {
                _ = sender.send(message);
            }
        });
        let (buffers, published) = Default::default();
        let mut editor = Self { sandbox, server, input, output, counter: 0, buffers, published };
        let capabilities = json!({
            "general": { "positionEncodings": [encoding] },
            "workspace": { "codeLens": { "refreshSupport": true } },
        });
        let result =
            editor.send_request("initialize", json!({ "capabilities": capabilities })).unwrap();
        assert_eq!(result["capabilities"]["positionEncoding"], encoding);
        editor.send_notification("initialized", json!({}));
        editor
    }

    pub fn get_uri(&self, file: &str) -> String {
        format!("file://{}", self.sandbox.path(file).display()).replace(' ', "%20")
    }

    pub fn send_notification(&mut self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.into(), parameters)).write(&mut self.input).unwrap();
    }

    pub fn send_request(&mut self, method: &str, parameters: Value) -> Result<Value, String> {
        self.counter += 1;
        Message::from(Request::new(self.counter.into(), method.into(), parameters))
            .write(&mut self.input)
            .unwrap();
        loop {
            if let Some(response) = self.receive_message() {
                return response.response_result.map_err(|error| error.message);
            }
        }
    }

    /// Waits for one message.
    pub fn receive_message(&mut self) -> Option<Response> {
        let message = self.output.recv_timeout(RESPONSE_TIMEOUT);
        match message.unwrap_or_else(|_| {
            panic!("no message after {:?}: {}", self.published, self.sandbox.read("log"))
        }) {
            Message::Response(response) => return Some(response),
            Message::Request(request) => {
                Message::from(Response::new_ok(request.id, ())).write(&mut self.input).unwrap()
            }
            Message::Notification(notification) => {
                self.published.insert(
                    notification.params["uri"].as_str().unwrap().into(),
                    notification.params,
                );
            }
        }
        None
    }

    pub fn open_document(&mut self, file: &str, text: &str) {
        self.buffers.insert(file.into(), text.into());
        let document =
            json!({ "uri": self.get_uri(file), "languageId": "cord", "version": 0, "text": text });
        self.send_notification("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Sends a `didChange` content change, and waits for that version's diagnostics.
    pub fn apply_change(&mut self, file: &str, change: Value) -> Vec<Value> {
        self.counter += 1;
        let document = json!({ "uri": self.get_uri(file), "version": self.counter });
        self.send_notification(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        );
        while self
            .published
            .get(&self.get_uri(file))
            .is_none_or(|last| last["version"] != self.counter)
        {
            self.receive_message();
        }
        self.wait_for_diagnostics(file, |_| true)
    }

    pub fn replace_text(&mut self, file: &str, text: &str) -> Vec<Value> {
        self.buffers.insert(file.into(), text.into());
        self.apply_change(file, json!({ "text": text }))
    }

    pub fn wait_for_diagnostics(
        &mut self,
        file: &str,
        condition: impl Fn(&[Value]) -> bool,
    ) -> Vec<Value> {
        loop {
            let last = self
                .published
                .get(&self.get_uri(file))
                .and_then(|last| last["diagnostics"].as_array());
            match last.filter(|last| condition(last)) {
                Some(last) => return last.clone(),
                None => _ = self.receive_message(),
            }
        }
    }

    /// Sends the request `textDocument/<method>` for `file`.
    pub fn send_document_request(
        &mut self,
        method: &str,
        file: &str,
        mut parameters: Value,
    ) -> Result<Value, String> {
        parameters["textDocument"] = json!({ "uri": self.get_uri(file) });
        self.send_request(&format!("textDocument/{method}"), parameters)
    }

    /// Finds `marked` in the open document `file`, and returns the position of its `$`.
    pub fn find_position(&self, file: &str, marked: &str) -> Value {
        let text = &self.buffers[file];
        let start = text
            .find(&marked.replace('$', ""))
            .unwrap_or_else(|| panic!("no {marked:?} in {text}"));
        let before = &text[..start + marked.find('$').unwrap()];
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        json!({ "line": before.matches('\n').count(), "character": column })
    }

    /// Shuts the server down as an editor does. It must not have panicked at any time.
    pub fn shut_down(mut self) {
        self.send_request("shutdown", Value::Null).unwrap();
        self.send_notification("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
        assert_eq!(self.sandbox.read("log"), "");
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
