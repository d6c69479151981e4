"""The system under test: sessions that expire when they are idle."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

LIFETIME_MS = 3000


@dataclass
class Session:
    user: str
    deadline: int


class SessionStore:
    def __init__(self, on_expired: Callable[[str], None]) -> None:
        self.on_expired = on_expired
        self.sessions: dict[str, Session] = {}
        self.now = 0

    def login(self, user: str) -> str:
        token = secrets.token_hex(8)
        self.sessions[token] = Session(user, self.now + LIFETIME_MS)
        return token

    def whoami(self, token: str) -> str | None:
        if token not in self.sessions:
            return None
        self.sessions[token].deadline = self.now + LIFETIME_MS
        return self.sessions[token].user

    def logout(self, token: str) -> None:
        del self.sessions[token]

    def advance(self, milliseconds: int) -> None:
        self.now += milliseconds
        for token, session in list(self.sessions.items()):
            if session.deadline <= self.now:
                del self.sessions[token]
                self.on_expired(token)
