//! A beanstalkd process that belongs to one test, and connections to it.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;

use crate::generated::{AdapterResult, Duration};

pub struct Server(Child);

impl Server {
    /// Returns the server and its port, which the kernel picks and `-V` prints.
    pub fn start() -> AdapterResult<(Self, u16)> {
        let mut command = Command::new("beanstalkd");
        command.args(["-l", "127.0.0.1", "-p", "0", "-V"]);
        let child = command.stdout(Stdio::piped()).spawn();
        let mut server = Self(child.map_err(|why| format!("cannot run beanstalkd: {why}"))?);
        for line in BufReader::new(server.0.stdout.as_mut().ok_or("no pipe")?).lines() {
            if let Some((_, port)) = line?.split_once("127.0.0.1:") {
                return Ok((server, port.parse()?));
            }
        }
        Err("beanstalkd ended before it had a port".into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn open(port: u16) -> AdapterResult<Self> {
        loop {
            match TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
                // The server prints its port just before it listens.
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                    sleep(Duration::from_millis(1));
                }
                stream => return Ok(Self(BufReader::new(stream?))),
            }
        }
    }

    pub fn try_clone(&self) -> AdapterResult<Self> {
        Ok(Self(BufReader::new(self.0.get_ref().try_clone()?)))
    }

    pub fn ask(&mut self, command: &str) -> AdapterResult<String> {
        self.send(command)?;
        self.line()
    }

    pub fn send(&mut self, command: &str) -> AdapterResult<()> {
        let line = format!("{command}\r\n");
        Ok(self.0.get_mut().write_all(line.as_bytes())?)
    }

    pub fn line(&mut self) -> AdapterResult<String> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        let line = line.strip_suffix("\r\n").ok_or("the server hung up")?;
        Ok(line.to_owned())
    }
}
